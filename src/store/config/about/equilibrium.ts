import type { Description } from '../description.ts';

export const equilibriumAbout: Record<string, Description> = {};
