// From one job's past to advice on one of its limits, with the reason and the evidence in words.

import { hostLabel } from '../../adapters/hosts/kinds.ts';
import { usageError } from '../../base/errors.ts';
import { count, duration } from '../../base/format.ts';
import { didYouMean } from '../../base/suggest.ts';
import { oneLine } from '../../base/text.ts';
import { barAgainst, CAPS, isRaise, type Past, raisingIsFutile } from '../../core/actions/kinds/limit-bounds.ts';
import type { LimitEdit } from '../../core/actions/kinds/limit-edit.ts';
import { hasFailed, type Replay, replay, type Use, usesOf, WINDOW, wasCut } from '../../core/runs/evidence.ts';
import type { LimitField, RunFinished } from '../../core/runs/ledger.ts';
import { startOf } from '../../core/runs/queries.ts';
import { advise, type Caution, HEALTHY_RUNS_FOR_A_CUT, type LimitAdvice } from './estimate.ts';
import type { History } from './gather.ts';

/** No cut or first limit goes below these: start-up alone varies by that much. */
const FLOORS: Record<LimitField, number> = { timeoutSeconds: 30, maxOutputTokens: 1024 };

type Recommendation = { why: string; edit?: LimitEdit; evidence?: string };

function amount(field: LimitField, value: number): string {
  if (field !== 'timeoutSeconds') return `${Math.round(value)} tokens`;
  return value < 10 ? duration(value * 1000) : `${Math.round(value)} s`;
}

export function recommend(field: LimitField, past: Past, caution: Caution): Recommendation {
  const { job, runs } = past;
  if (job.untunable) return { why: job.untunable };
  if (job.host && field === 'maxOutputTokens') return { why: `${hostLabel(job.host)} has no token cap for one job` };
  if (!job.enabled) return { why: 'it is disabled' };
  const uses = usesOf(runs, job, field);
  const old = job.limits[field];
  const advice = adviceFor(field, uses, old, caution);
  const healthy = uses.filter(({ cut }) => !cut);
  if (advice.move === 'keep') return { why: reasonToKeep(advice, uses, old) };

  const ref = job.host ? { host: job.host, jobId: job.jobId } : {};
  const edit: LimitEdit = { kind: 'cron_edit', target: job.job, field, old, new: advice.value, ...ref };
  const obstacle = (isRaise(edit) ? raisingIsFutile(field, past) : undefined) ?? barAgainst(edit, past);
  if (obstacle) return { why: obstacle };

  const longest = `the longest of ${count(healthy.length, 'healthy run')} used ${amount(field, Math.max(...healthy.map(({ value }) => value)))}`;
  const why =
    advice.move !== 'raise'
      ? `${old === null ? 'it has no limit' : 'the limit is far above its needs'}: ${longest}`
      : advice.why === 'keeps-being-cut'
        ? cutsText(field, uses.slice(-5), runs)
        : `too little room: ${longest}`;
  return { why, edit, evidence: evidenceFor(uses, runs, edit.new, old) };
}

/** The runs from the first of `uses` on. Those that failed in other ways say nothing of a limit, and are no uses. */
const runsSpanning = (uses: readonly Use[], runs: readonly RunFinished[]): RunFinished[] =>
  runs.filter((run) => startOf(run) >= (uses[0]?.at ?? Infinity));

/** Counted over all of its last runs, so that it agrees with any list of them. */
function cutsText(field: LimitField, uses: readonly Use[], runs: readonly RunFinished[]): string {
  const span = runsSpanning(uses, runs);
  const cut = span.filter((run) => wasCut(run, field)).length;
  // Further back, only the healthy and cut runs were read.
  if (span.length > WINDOW.runs) return `${cut} of its last ${uses.length} healthy or cut runs were cut at the limit`;
  const others = span.filter((run) => hasFailed(run) && !wasCut(run, field)).length;
  return `${cut} of its last ${span.length} runs were cut at the limit${others > 0 ? `, and ${others} failed in other ways` : ''}`;
}

function adviceFor(field: LimitField, uses: readonly Use[], limit: number | null, caution: Caution): LimitAdvice {
  const scale = { floor: FLOORS[field], cap: CAPS[field] };
  // A job that declares no limit can still keep dying at its host's default.
  const recentCuts = uses.slice(-5).flatMap(({ cut, value }) => (cut ? [value] : []));
  const current = limit ?? (recentCuts.length >= 3 ? Math.min(...recentCuts) : null);
  // Where a run's need is known only within bounds, a raise must hold at the lower one and a cut at the upper.
  const lowerBounds = uses.map(({ cut, least }) => ({ cut, value: least }));
  const atLeast = advise(lowerBounds, current, caution, scale);
  if (atLeast.move === 'raise') return atLeast;
  const atMost = advise(uses, current, caution, scale);
  return atMost.move === 'raise' ? { move: 'keep', why: 'fits' } : atMost;
}

function reasonToKeep({ why }: LimitAdvice & { move: 'keep' }, uses: readonly Use[], limit: number | null): string {
  const healthy = uses.filter(({ cut }) => !cut).length;
  if (why === 'too-few-runs') return `${healthy} of the ${HEALTHY_RUNS_FOR_A_CUT} healthy runs needed to tighten`;
  const cuts = uses.slice(-HEALTHY_RUNS_FOR_A_CUT).filter(({ cut }) => cut).length;
  if (cuts > 0) return `${count(cuts, 'recent run')} cut, far above the healthy ones`;
  return limit === null ? 'it needs more than the cap' : 'the limit fits';
}

/** What `limit` would have done to the runs on record, beside what the present limit did. */
export function evidenceFor(
  uses: readonly Use[],
  runs: readonly RunFinished[],
  limit: number,
  present: number | null,
): string {
  if (uses.length === 0) return 'there are no healthy or cut runs to judge by';
  const [wanted, actual] = [replay(uses, limit), replay(uses, present)];
  const now =
    present === null
      ? 'it has no limit now'
      : `the present one ${actual.healthyCut > 0 ? 'would have cut' : 'cut'} ${actual.cut}`;
  const unknown = wanted.unknown > 0 ? ` (the full need of ${count(wanted.unknown, 'cut run')} is unknown)` : '';
  const which = runsSpanning(uses, runs).length > uses.length ? 'healthy or cut run' : 'run';
  return `of the last ${count(uses.length, which)} this limit would have cut ${wanted.cut}; ${now}${unknown}`;
}

export type WhatIf = Replay & {
  job: string;
  field: LimitField;
  value: number;
  current: number | null;
  evidence: string;
};

/** Answers `JOB=SECONDS`, or `JOB=Ntokens`, for each job of that name or id. */
export function whatIf(question: string, histories: readonly History[]): WhatIf[] {
  const [, name = '', number, unit] = /^(.+)=(\d+(?:\.\d+)?) ?(s|tokens)?$/.exec(question) ?? [];
  const value = Number(number);
  if (!(value > 0)) {
    throw usageError(`--what-if takes JOB=SECONDS or JOB=Ntokens, such as digest=300, not "${oneLine(question, 80)}".`);
  }
  const matches = histories.filter(({ job }) => job.job === name || job.jobId === name);
  if (matches.length === 0) {
    const names = histories.map(({ job }) => job.job);
    throw usageError(`--what-if: there is no job "${oneLine(name, 80)}".${didYouMean(name, names)}`);
  }
  const field = unit === 'tokens' ? 'maxOutputTokens' : 'timeoutSeconds';
  return matches.map(({ job, runs }) => {
    const [uses, current] = [usesOf(runs, job, field), job.limits[field]];
    const evidence = evidenceFor(uses, runs, value, current);
    return { job: job.job, field, value, current, ...replay(uses, value), evidence };
  });
}
