import type { Definition } from '../program.ts';

export const attentionMenu: Definition[] = [];
