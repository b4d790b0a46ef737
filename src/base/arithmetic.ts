export const sum = (values: readonly number[]): number => values.reduce((all, value) => all + value, 0);

export const mean = (values: readonly number[]): number => sum(values) / values.length;

/** Scores are rounded before they are compared, so that a limit falls where the printed number says it does. */
export const rounded = (value: number, digits = 1): number => Number(value.toFixed(digits));
