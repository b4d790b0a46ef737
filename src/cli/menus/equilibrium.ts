import { equilibriumCommand } from '../commands/equilibrium.ts';
import type { Definition } from '../program.ts';

export const equilibriumMenu: Definition[] = [equilibriumCommand];
