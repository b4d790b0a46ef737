import { experimentCycleCommand } from '../commands/experiment-cycle.ts';
import { runProgram } from '../program.ts';

void runProgram(experimentCycleCommand);
