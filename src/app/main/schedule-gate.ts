import { scheduleGateCommand } from '../../features/jobs/commands/schedule-gate.ts';
import { runProgram } from '../../kit/cli/command.ts';

void runProgram(scheduleGateCommand);
