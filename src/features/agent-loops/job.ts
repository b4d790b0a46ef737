/** Where a loop differs from other jobs. */
export const LOOP_DEFAULTS = { timeoutSeconds: 900, maxOutputTokens: 8192 };
