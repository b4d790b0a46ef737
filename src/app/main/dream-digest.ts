import { dreamDigestCommand } from '../../features/dream-digest/command.ts';
import { runProgram } from '../../kit/cli/command.ts';

void runProgram(dreamDigestCommand);
