import type { Definition } from '../program.ts';

export const apiMenu: Definition[] = [];
