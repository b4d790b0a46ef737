import { freshnessWatchdogCommand } from '../commands/freshness-watchdog.ts';
import { runProgram } from '../program.ts';

void runProgram(freshnessWatchdogCommand);
