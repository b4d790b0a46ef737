import { staleCommand } from '../commands/stale.ts';
import type { Definition } from '../program.ts';

export const attentionMenu: Definition[] = [staleCommand];
