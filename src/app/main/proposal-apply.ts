import { proposalApplyCommand } from '../../features/proposal-apply/commands/proposal-apply.ts';
import { runProgram } from '../../kit/cli/command.ts';

void runProgram(proposalApplyCommand);
