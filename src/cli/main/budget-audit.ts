import { budgetAuditCommand } from '../commands/budget-audit.ts';
import { runProgram } from '../program.ts';

void runProgram(budgetAuditCommand);
