import type { Span } from '../clock.ts';
import type { Queries } from '../ledger-index.ts';
import type { CallFinished, RunFinished } from './runs.ts';

export function realSpendOnCalls(index: Queries, { start, end }: Span): number {
  const sql = 'SELECT total(real_usd) AS usd FROM calls WHERE started_at >= ? AND started_at < ?';
  return index.get<{ usd: number }>(sql, start, end)?.usd ?? 0;
}

export function callsDuring(index: Queries, { start, end }: Span): CallFinished[] {
  const sql = 'SELECT line FROM calls WHERE started_at >= ? AND started_at < ?';
  return index.all<{ line: string }>(sql, start, end).map(({ line }) => JSON.parse(line));
}

export function callsOfRun(index: Queries, run: string): RunFinished['calls'] {
  const sql = 'SELECT count(*) AS count, sum(real_usd) AS real, sum(imputed_usd) AS imputed FROM calls WHERE run = ?';
  const { count, real, imputed } =
    index.get<{ count: number; real: number | null; imputed: number | null }>(sql, run) ?? {};
  return count ? { count, realUsd: real ?? undefined, imputedUsd: imputed ?? undefined } : undefined;
}
