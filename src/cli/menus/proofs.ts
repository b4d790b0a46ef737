import { proveCommand } from '../commands/prove.ts';
import { repairCommand } from '../commands/repair.ts';
import { sealCommand } from '../commands/seal.ts';
import type { Definition } from '../program.ts';

export const proofsMenu: Definition[] = [sealCommand, proveCommand, repairCommand];
