import { freshnessWatchdogCommand } from '../../features/freshness-watchdog/command.ts';
import { runProgram } from '../../kit/cli/command.ts';

void runProgram(freshnessWatchdogCommand);
