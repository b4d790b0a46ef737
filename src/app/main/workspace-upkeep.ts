import { workspaceUpkeepCommand } from '../../features/workspace-upkeep/command.ts';
import { runProgram } from '../../kit/cli/command.ts';

void runProgram(workspaceUpkeepCommand);
