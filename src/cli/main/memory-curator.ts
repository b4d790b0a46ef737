import { memoryCuratorCommand } from '../commands/memory-curator.ts';
import { runProgram } from '../program.ts';

void runProgram(memoryCuratorCommand);
