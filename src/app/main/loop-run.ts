import { loopRunCommand } from '../../features/jobs/commands/loop-run.ts';
import { runProgram } from '../../kit/cli/command.ts';

void runProgram(loopRunCommand);
