import { execLoopCommand } from '../commands/exec-loop.ts';
import { runProgram } from '../program.ts';

void runProgram(execLoopCommand);
