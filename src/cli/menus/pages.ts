import type { Definition } from '../program.ts';

export const pagesMenu: Definition[] = [];
