// Trouble that no limit will fix.

import { oneLine } from '../../base/text.ts';
import { errorShape, hasFailed, isHealthy } from '../../core/runs/evidence.ts';
import type { RunFinished } from '../../core/runs/ledger.ts';

export type Failing = { failed: number; of: number; commonestError: string; times: number };

const LOOKED_AT = 10;
const IN_A_ROW = 3;

/** A job keeps failing when its last three runs failed, or half of its last ten and one of its last three. */
export function keepsFailing(runs: readonly RunFinished[]): Failing | null {
  const recent = runs.filter((run) => hasFailed(run) || isHealthy(run)).slice(-LOOKED_AT);
  const failures = recent.filter(hasFailed);
  const lately = recent.slice(-IN_A_ROW).filter(hasFailed).length;
  if (lately < IN_A_ROW && (lately === 0 || failures.length < Math.max(IN_A_ROW, recent.length / 2))) return null;

  const errors = failures.map(({ error, status }) => error ?? status);
  const timesOf = (error: string): number => errors.filter((other) => errorShape(other) === errorShape(error)).length;
  const commonest = errors.reduce((best, error) => (timesOf(error) >= timesOf(best) ? error : best));
  return {
    failed: failures.length,
    of: recent.length,
    commonestError: oneLine(commonest, 200),
    times: timesOf(commonest),
  };
}

/** A host calls a reply that was cut at the model's token cap ok. The sign is the same round count again and again. */
export function cappedRepliesAt(runs: readonly RunFinished[]): number | null {
  const counts = runs
    .filter(({ host }) => host)
    .flatMap((run) => run.usage?.outputTokens || [])
    .slice(-5);
  const most = Math.max(...counts);
  const isRound = most % 256 === 0 || most % 500 === 0;
  return isRound && counts.filter((tokens) => tokens === most).length >= 3 ? most : null;
}
