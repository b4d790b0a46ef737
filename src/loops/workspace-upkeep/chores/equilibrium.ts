import type { Chore } from './chore.ts';

export const equilibriumChores: Chore[] = [];
