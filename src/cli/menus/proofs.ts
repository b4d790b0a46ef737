import type { Definition } from '../program.ts';

export const proofsMenu: Definition[] = [];
