import type { Chore } from './chore.ts';

export const attentionChores: Chore[] = [];
