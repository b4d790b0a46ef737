import type { Span } from '../clock.ts';
import type { Queries } from '../ledger-index.ts';
import { jsonRows, numberFrom } from './rows.ts';
import type { CallFinished, RunFinished } from './runs.ts';

export function realSpendOnCalls(index: Queries, { start, end }: Span): number {
  const sql = 'SELECT total(real_usd) FROM calls WHERE started_at >= ? AND started_at < ?';
  return numberFrom(index, sql, start, end) ?? 0;
}

export function callsDuring(index: Queries, { start, end }: Span): CallFinished[] {
  const sql = 'SELECT line FROM calls WHERE started_at >= ? AND started_at < ?';
  return jsonRows(index, sql, start, end);
}

export function callsOfRun(index: Queries, run: string): RunFinished['calls'] {
  const sql =
    'SELECT count(*) AS count, round(sum(real_usd), 6) AS real, round(sum(imputed_usd), 6) AS imputed FROM calls WHERE run = ?';
  const { count, real, imputed } =
    index.get<{ count: number; real: number | null; imputed: number | null }>(sql, run) ?? {};
  return count ? { count, realUsd: real ?? undefined, imputedUsd: imputed ?? undefined } : undefined;
}

export function realSpendOfJob(index: Queries, job: string, { start, end }: Span): number {
  const sql = "SELECT total(real_usd) FROM calls WHERE started_at >= ? AND started_at < ? AND line ->> 'job' = ?";
  return numberFrom(index, sql, start, end, job) ?? 0;
}

/** `input` includes what was read from and written to the cache. */
export type Tokens = { input: number; output: number };

export function tokensOfRun(index: Queries, run: string): Tokens {
  const sum = (key: string): string => `total(line ->> '$.usage.${key}')`;
  const input = ['inputTokens', 'cacheReadTokens', 'cacheWriteTokens'].map(sum).join(' + ');
  const sql = `SELECT ${input} AS input, ${sum('outputTokens')} AS output FROM calls WHERE run = ?`;
  return index.get<Tokens>(sql, run) ?? { input: 0, output: 0 };
}
