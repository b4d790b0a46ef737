import type { Description } from '../description.ts';

export const attentionAbout: Record<string, Description> = {};
