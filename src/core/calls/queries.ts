import type { Span } from '../../base/clock.ts';
import { jsonRows, numberFrom } from '../../ledger/rows.ts';
import type { Queries } from '../../ledger/tables.ts';
import type { RunFinished } from '../runs/ledger.ts';
import type { CallFinished, CallStarted } from './ledger.ts';

export function callsDuring(index: Queries, { start, end }: Span): CallFinished[] {
  const sql = 'SELECT line FROM calls WHERE started_at >= ? AND started_at < ?';
  return jsonRows(index, sql, start, end);
}

/** A call that outlives its run is in the count, and its cost is on its own line alone. */
export function callsOfRun(index: Queries, run: string): RunFinished['calls'] {
  const sql = `SELECT count(*) AS count, round(sum(real_usd) FILTER (WHERE NOT is_open), 6) AS real,
               round(sum(imputed_usd), 6) AS imputed FROM calls WHERE run = ?`;
  const { count, real, imputed } =
    index.get<{ count: number; real: number | null; imputed: number | null }>(sql, run) ?? {};
  return count ? { count, realUsd: real ?? undefined, imputedUsd: imputed ?? undefined } : undefined;
}

/** One that is still open has no status, and stands at its hold. */
export type CallRow = Omit<CallFinished, 'type' | 'status'> & Partial<Pick<CallFinished, 'status'>>;

export const callRowsOfRun = (index: Queries, run: string): CallRow[] =>
  jsonRows(index, 'SELECT line FROM calls WHERE run = ? ORDER BY rowid', run);

export const openCalls = (index: Queries): CallStarted[] => jsonRows(index, 'SELECT line FROM calls WHERE is_open');

export const isOpenCall = (index: Queries, call: string): boolean | undefined => {
  const isOpen = numberFrom(index, 'SELECT is_open FROM calls WHERE id = ?', call);
  return isOpen === undefined ? undefined : isOpen === 1;
};

/** `input` includes what was read from and written to the cache. */
export type Tokens = { input: number; output: number };

export function tokensOfRun(index: Queries, run: string): Tokens {
  const sum = (key: string): string => `total(line ->> '$.usage.${key}')`;
  const input = ['inputTokens', 'cacheReadTokens', 'cacheWriteTokens'].map(sum).join(' + ');
  const sql = `SELECT ${input} AS input, ${sum('outputTokens')} AS output FROM calls WHERE run = ?`;
  return index.get<Tokens>(sql, run) ?? { input: 0, output: 0 };
}
