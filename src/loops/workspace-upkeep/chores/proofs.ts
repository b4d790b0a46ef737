import type { Chore } from './chore.ts';

export const proofsChores: Chore[] = [];
