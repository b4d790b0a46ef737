import { usageError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import { oneLine } from '../../base/text.ts';
import { type Replay, replay, usesOf } from '../../core/runs/evidence.ts';
import type { LimitField } from '../../core/runs/ledger.ts';
import type { History } from './gather.ts';
import { evidenceFor } from './recommend.ts';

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
    throw usageError(
      `--what-if: there is no job "${oneLine(name, 80)}".${didYouMean(
        name,
        histories.map(({ job }) => job.job),
      )}`,
    );
  }
  const field = unit === 'tokens' ? 'maxOutputTokens' : 'timeoutSeconds';
  return matches.map(({ job, runs }) => {
    const [uses, current] = [usesOf(runs, job, field), job.limits[field]];
    return {
      job: job.job,
      field,
      value,
      current,
      ...replay(uses, value),
      evidence: evidenceFor(uses, runs, value, current),
    };
  });
}
