import type { Description } from '../description.ts';

export const spawnAbout: Record<string, Description> = {};
