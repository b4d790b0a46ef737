import { scheduleGateCommand } from '../commands/schedule-gate.ts';
import { runProgram } from '../program.ts';

void runProgram(scheduleGateCommand);
