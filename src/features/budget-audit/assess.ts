// One job's row of the audit.

import { SECOND } from '../../base/clock.ts';
import type { JobRef } from '../../base/job-name.ts';
import type { LimitEdit } from '../../core/actions/kinds/limit-edit.ts';
import type { Action } from '../../core/actions/ledger.ts';
import type { Cost } from '../../core/money/costs.ts';
import { inWindow, isHealthy, type Use, usesOf, WINDOW } from '../../core/runs/evidence.ts';
import { isError, LIMIT_FIELDS, type LimitField, type Limits, type RunFinished } from '../../core/runs/ledger.ts';
import type { Totals } from '../../core/runs/queries.ts';
import { type Caution, quantile } from './estimate.ts';
import { cappedRepliesAt, type Failing, keepsFailing } from './findings.ts';
import type { History } from './gather.ts';
import { recommend } from './recommend.ts';
import { type Amounts, total } from './spend.ts';

type Spread = { samples: number; p50: number; p95: number; max: number };

/** A proposal as it is written in a block. */
export type JobAssessment = Omit<LimitEdit, 'target'> & { cron: string; reason: string; evidence: string };

export type JobRow = JobRef &
  Totals & {
    enabled: boolean;
    deleted: boolean;
    builtin: boolean;
    /** Errors and timeouts, as a share of all runs. */
    errorRate: number | null;
    lastRunAt: string | null;
    /** The same counts over the window alone. */
    recent: Totals;
    /** Of the runs that the advice goes by, which leave out a host's instant hand-offs. */
    durationSeconds: Spread | null;
    /** Of its last ok runs, as a person sees them listed. */
    okSeconds: Spread | null;
    outputTokens: Spread | null;
    spend: Amounts;
    current: Limits;
    recommended: Limits;
    why: Record<LimitField, string>;
    failing: Failing | null;
    repliesCappedAt: number | null;
  };

type Inputs = { edits: Record<LimitField, Action<LimitEdit>[]>; costs: readonly Cost[]; caution: Caution };

function spreadOf(values: readonly number[]): Spread | null {
  if (values.length === 0) return null;
  const at = (p: number): number => Number(quantile(values, p).toFixed(3));
  return { samples: values.length, p50: at(0.5), p95: at(0.95), max: at(1) };
}

const healthyValues = (uses: readonly Use[]): number[] => uses.flatMap(({ cut, value }) => (cut ? [] : [value]));

const okDurations = (runs: readonly RunFinished[]): number[] =>
  inWindow(runs)
    .filter(({ idle }) => !idle)
    .slice(-WINDOW.runs)
    .filter(isHealthy)
    .map(({ durationMs }) => durationMs / SECOND);

export function assess(
  { job, runs, totals }: History,
  { edits, costs, caution }: Inputs,
): { row: JobRow; entries: JobAssessment[] } {
  const advice = (field: LimitField) => recommend(field, { job, runs, edits: edits[field] }, caution);
  const fields = { timeoutSeconds: advice('timeoutSeconds'), maxOutputTokens: advice('maxOutputTokens') };
  const each = <T>(value: (field: LimitField) => T): Record<LimitField, T> => ({
    timeoutSeconds: value('timeoutSeconds'),
    maxOutputTokens: value('maxOutputTokens'),
  });
  const window = inWindow(runs).slice(-WINDOW.runs);

  const row: JobRow = {
    job: job.job,
    host: job.host,
    jobId: job.jobId,
    enabled: job.enabled,
    deleted: job.deleted ?? false,
    builtin: job.builtin ?? false,
    ...totals,
    errorRate: totals.runs > 0 ? Number(((totals.errors + totals.timeouts) / totals.runs).toFixed(4)) : null,
    lastRunAt: runs.at(-1)?.startedAt ?? null,
    recent: {
      runs: window.length,
      errors: window.filter(isError).length,
      timeouts: window.filter(({ status }) => status === 'timeout').length,
    },
    durationSeconds: spreadOf(healthyValues(usesOf(runs, job, 'timeoutSeconds'))),
    okSeconds: spreadOf(okDurations(runs)),
    outputTokens: spreadOf(
      window.flatMap((run) => (run.status === 'ok' && !run.idle && run.usage?.outputTokens) || []),
    ),
    spend: total(costs),
    current: job.limits,
    recommended: each((field) => fields[field].edit?.new ?? job.limits[field]),
    why: each((field) => fields[field].why),
    failing: job.deleted ? null : keepsFailing(runs),
    repliesCappedAt: job.deleted ? null : cappedRepliesAt(runs),
  };
  const entries = LIMIT_FIELDS.flatMap((field) => {
    const { edit, why, evidence = '' } = fields[field];
    if (!edit) return [];
    const { kind, target, ...change } = edit;
    return [{ kind, cron: target, ...change, reason: why, evidence }];
  });
  return { row, entries };
}
