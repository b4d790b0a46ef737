import { trustCommand } from '../commands/trust.ts';
import type { Definition } from '../program.ts';

export const changesMenu: Definition[] = [trustCommand];
