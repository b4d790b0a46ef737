import { issueTriageCommand } from '../commands/issue-triage.ts';
import { runProgram } from '../program.ts';

void runProgram(issueTriageCommand);
