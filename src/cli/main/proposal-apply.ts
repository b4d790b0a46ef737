import { proposalApplyCommand } from '../commands/proposal-apply.ts';
import { runProgram } from '../program.ts';

void runProgram(proposalApplyCommand);
