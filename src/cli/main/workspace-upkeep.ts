import { workspaceUpkeepCommand } from '../commands/workspace-upkeep.ts';
import { runProgram } from '../program.ts';

void runProgram(workspaceUpkeepCommand);
