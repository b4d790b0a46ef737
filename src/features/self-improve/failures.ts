// The week's failed runs, grouped by what went wrong.
import path from 'node:path';
import type { Span } from '../../base/clock.ts';
import { sizeOf } from '../../base/files.ts';
import { jobKey } from '../../base/job-name.ts';
import { groupBy } from '../../base/lists.ts';
import { oneLine } from '../../base/text.ts';
import { statePath } from '../../config/workspace.ts';
import { errorShape } from '../../core/runs/evidence.ts';
import type { RunFinished } from '../../core/runs/ledger.ts';
import { failedDuring } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
import { tailOf } from './tail.ts';

export type FailureGroup = {
  error: string;
  runs: number;
  /** Most failures first. */
  jobs: { job: string; key: string; runs: number }[];
  lastAt: string;
  /** The end of the newest log that is left. */
  logTail: string[];
};

const errorOf = ({ error, status }: RunFinished): string => oneLine(error ?? status, 300).replace(/^Error: /, '');

/** Most runs first. `except` is a job whose failures are no evidence. */
export function groupFailures(store: Store, span: Span, except: string): FailureGroup[] {
  const failed = failedDuring(store, span).filter((run) => jobKey(run) !== except);
  return [...groupBy(failed, (run) => errorShape(errorOf(run))).values()]
    .map((runs): FailureGroup => {
      const last = runs.at(-1) as RunFinished;
      const jobs = [...groupBy(runs, jobKey)].map(([key, own]) => ({
        job: own.at(-1)?.job ?? key,
        key,
        runs: own.length,
      }));
      const log = runs.findLast((run) => run.log && sizeOf(path.join(store.home, run.log)) > 0)?.log;
      const logFile = log && path.join(store.home, log);
      return {
        error: errorOf(last),
        runs: runs.length,
        jobs: jobs.sort((a, b) => b.runs - a.runs),
        lastAt: last.startedAt,
        logTail: logFile?.startsWith(statePath(store, 'logs') + path.sep) ? tailOf(store, logFile) : [],
      };
    })
    .sort((a, b) => b.runs - a.runs || b.lastAt.localeCompare(a.lastAt));
}
