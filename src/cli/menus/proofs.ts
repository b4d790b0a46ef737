import { proveCommand } from '../commands/prove.ts';
import { sealCommand } from '../commands/seal.ts';
import type { Definition } from '../program.ts';

export const proofsMenu: Definition[] = [sealCommand, proveCommand];
