// Defaults that both the schema and a command's own code need. They stand apart so that the command need not load zod.

export const DEFAULT_LEVELS = { allow: 0.8, allow_if_mandated: 0.6, warn: 0.4, escalate: 0.1 };

export const DEFAULT_THRESHOLD = 70;
export const DEFAULT_MAX_AGE_HOURS = 48;
