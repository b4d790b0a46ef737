import { budgetAuditCommand } from '../../features/budget-audit/commands/budget-audit.ts';
import { runProgram } from '../../kit/cli/command.ts';

void runProgram(budgetAuditCommand);
