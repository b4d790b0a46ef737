import { experimentCycleCommand } from '../../features/experiments/commands/experiment-cycle.ts';
import { runProgram } from '../../kit/cli/command.ts';

void runProgram(experimentCycleCommand);
