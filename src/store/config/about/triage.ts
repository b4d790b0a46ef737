import type { Description } from '../description.ts';

export const triageAbout: Record<string, Description> = {};
