import type { Description } from '../description.ts';

export const proofsAbout: Record<string, Description> = {};
