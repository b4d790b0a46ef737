import { selfImproveCommand } from '../../features/self-improve/command.ts';
import { runProgram } from '../../kit/cli/command.ts';

void runProgram(selfImproveCommand);
