import type { Definition } from '../program.ts';

export const triageMenu: Definition[] = [];
