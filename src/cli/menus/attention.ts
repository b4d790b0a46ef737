import { goalCommand } from '../commands/goal.ts';
import { staleCommand } from '../commands/stale.ts';
import type { Definition } from '../program.ts';

export const attentionMenu: Definition[] = [staleCommand, goalCommand];
