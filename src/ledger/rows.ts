// The two shapes that most queries have: a column of JSON, and a single number.
import type { Parameter, Queries } from './tables.ts';

/** The rows of a query that selects one column, which holds JSON. */
export function jsonRows<T>(index: Queries, sql: string, ...parameters: Parameter[]): T[] {
  return index.all<Record<string, string>>(sql, ...parameters).map((row) => JSON.parse(Object.values(row)[0] ?? ''));
}

/** The one number that a query selects. Undefined for no row, and for the NULL that `max` gives of none. */
export function numberFrom(index: Queries, sql: string, ...parameters: Parameter[]): number | undefined {
  return Object.values(index.get<Record<string, number | null>>(sql, ...parameters) ?? {})[0] ?? undefined;
}
