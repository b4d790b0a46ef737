import type { Chore } from './chore.ts';

export const trustChores: Chore[] = [];
