import type { Chore } from './chore.ts';

export const spawnsChores: Chore[] = [];
