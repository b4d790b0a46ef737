import { issueTriageCommand } from '../../features/triage/command.ts';
import { runProgram } from '../../kit/cli/command.ts';

void runProgram(issueTriageCommand);
