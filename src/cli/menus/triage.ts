import { experimentCommand } from '../commands/experiment.ts';
import { experimentCycleCommand } from '../commands/experiment-cycle.ts';
import { issueTriageCommand } from '../commands/issue-triage.ts';
import type { Definition } from '../program.ts';

export const triageMenu: Definition[] = [issueTriageCommand, experimentCycleCommand, experimentCommand];
