import { selfImproveCommand } from '../commands/self-improve.ts';
import { runProgram } from '../program.ts';

void runProgram(selfImproveCommand);
