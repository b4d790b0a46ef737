import { loopRunCommand } from '../commands/loop-run.ts';
import { runProgram } from '../program.ts';

void runProgram(loopRunCommand);
