import type { Definition } from '../program.ts';

export const equilibriumMenu: Definition[] = [];
