import type { Definition } from '../program.ts';

export const changesMenu: Definition[] = [];
