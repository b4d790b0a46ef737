import { execLoopCommand } from '../../features/executive/commands/exec-loop.ts';
import { runProgram } from '../../kit/cli/command.ts';

void runProgram(execLoopCommand);
