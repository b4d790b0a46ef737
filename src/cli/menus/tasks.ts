import type { Definition } from '../program.ts';

export const tasksMenu: Definition[] = [];
