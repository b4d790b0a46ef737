import { dreamDigestCommand } from '../commands/dream-digest.ts';
import { runProgram } from '../program.ts';

void runProgram(dreamDigestCommand);
