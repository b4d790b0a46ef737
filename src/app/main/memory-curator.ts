import { memoryCuratorCommand } from '../../features/memory/commands/memory-curator.ts';
import { runProgram } from '../../kit/cli/command.ts';

void runProgram(memoryCuratorCommand);
