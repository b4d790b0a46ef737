// What each job has been doing: from the index, or straight from the ledger when the index cannot be had.
import { horizonOf } from '../../store/clock.ts';
import { parseLine, readLines } from '../../store/ledger.ts';
import type { JobRenamed } from '../../store/ledgers/renames.ts';
import {
  finishedRuns,
  lastResumes,
  lastSkip,
  type OpenRun,
  openRuns,
  recentOutcomes,
  recentStarts,
  totalsByJob,
  workStarts,
} from '../../store/ledgers/run-queries.ts';
import {
  completed,
  jobKey,
  type RunEvent,
  type RunFinished,
  type RunSkipped,
  type RunStatus,
  runLedger,
} from '../../store/ledgers/runs.ts';
import type { Store } from '../../store/store.ts';
import { statePath, type Workspace } from '../../store/workspace.ts';

export const KEPT = { starts: 50, outcomes: 10, runs: 20, work: 20 };

/** Only a host's job is ever `skipped` here: at a slot where it should have run. */
export type Outcome = RunStatus | 'idle' | 'skipped';

/**
 * Every list is oldest first, and has no run that is dated ahead. A job that is well is judged by its last run, so the
 * others are read only on demand.
 */
export type Activity = {
  starts: number[];
  /** How its latest runs ended. */
  outcomes: Outcome[];
  last?: RunFinished;
  runs(): RunFinished[];
  /** When it started the runs that were ok and not idle. */
  work(): number[];
  open?: OpenRun;
  /** A skip that no start has followed. */
  skip?: RunSkipped & { ts: string };
  resumedAt?: number;
  /** It has no history, because that has gone to a new name. */
  renamed?: boolean;
};

export type Activities = { keys: string[]; of(key: string): Activity };

/** A skip or a resume that is dated ahead must not excuse a job until that time comes round. */
export function upTo(now: number, { keys, of }: Activities): Activities {
  return {
    keys,
    of(key) {
      const { skip, resumedAt, ...rest } = of(key);
      return {
        ...rest,
        skip: skip && Date.parse(skip.ts) <= horizonOf(now) ? skip : undefined,
        resumedAt: resumedAt && resumedAt <= horizonOf(now) ? resumedAt : undefined,
      };
    },
  };
}

function once<T>(read: () => T[]): () => T[] {
  let value: T[] | undefined;
  return () => {
    value ??= read();
    return value;
  };
}

const resumedAt = (resumes: ReadonlyMap<string, number>, key: string): number | undefined =>
  Math.max(resumes.get(key) ?? 0, resumes.get('') ?? 0) || undefined;

export function indexedActivity(store: Store): Activities {
  const [open, resumes] = [openRuns(store), lastResumes(store)];
  return {
    keys: [...new Set([...totalsByJob(store).keys(), ...open.map(({ job }) => job)])],
    of(key) {
      const [skip, starts] = [lastSkip(store, key), recentStarts(store, key, KEPT.starts)];
      return {
        starts,
        renamed: starts.length === 0 && store.get('SELECT 1 FROM renames WHERE was = ?', key) !== undefined,
        outcomes: recentOutcomes(store, key, KEPT.outcomes),
        last: finishedRuns(store, key, 1)[0],
        runs: once(() => finishedRuns(store, key, KEPT.runs)),
        work: once(() => workStarts(store, key, KEPT.work)),
        open: open.find(({ job }) => job === key),
        skip: skip?.latest ? skip : undefined,
        resumedAt: resumedAt(resumes, key),
      };
    },
  };
}

/** Slower, and it passes over lines that cannot be read, since its job is to say something when nothing else can. */
export function scannedActivity(workspace: Workspace): Activities {
  const jobs = new Map<string, Pick<Activity, 'starts' | 'open' | 'skip'> & { runs: RunFinished[]; work: number[] }>();
  const resumes = new Map<string, number>();
  const formerNames = new Set<string>();
  const horizon = horizonOf(workspace.now());
  const keep = <T>(list: T[], item: T, most: number): unknown => list.push(item) > most && list.shift();

  function take(line: (RunEvent | JobRenamed) & { ts: string; v: number; seq: number; prev: string }): void {
    const at = Date.parse(line.ts);
    if (line.type === 'job.renamed') {
      formerNames.add(line.was);
      for (const byJob of [jobs, resumes] as Map<string, unknown>[]) {
        if (byJob.has(line.was) && !byJob.has(line.job)) byJob.set(line.job, byJob.get(line.was));
        byJob.delete(line.was);
      }
      return;
    }
    if (line.type === 'pause.lifted') resumes.set(line.job ?? '', at);
    if (!line.type.startsWith('run.') || line.job === undefined) return;
    const key = jobKey({ ...line, job: line.job });
    const job = jobs.get(key) ?? { starts: [], runs: [], work: [] };
    jobs.set(key, job);
    if (line.type === 'run.skipped') job.skip = line;
    if (line.type === 'run.started') job.open = line;
    if (line.type === 'run.started' || line.type === 'run.claimed') {
      if (at <= horizon) keep(job.starts, at, KEPT.starts);
      job.skip = undefined;
    }
    if (line.type !== 'run.finished' || !(line.durationMs >= 0)) return;
    const run = completed(line);
    const [began, wasOpen] = [Date.parse(run.startedAt), job.open?.run === run.run];
    if (wasOpen) job.open = undefined;
    if (began > horizon) return;
    if (!wasOpen) keep(job.starts, began, KEPT.starts);
    keep(job.runs, run, KEPT.runs);
    if (run.status === 'ok' && !run.idle) keep(job.work, began, KEPT.work);
  }

  for (const batch of readLines(statePath(workspace, runLedger.file), 0)) {
    for (const line of batch.map((bytes) => parseLine(bytes.toString('utf8')))) {
      if (typeof line !== 'string') take(line as Parameters<typeof take>[0]);
    }
  }
  return {
    keys: [...jobs.keys()],
    of(key) {
      const { starts = [], runs = [], work = [], open, skip } = jobs.get(key) ?? {};
      return {
        starts,
        renamed: starts.length === 0 && formerNames.has(key),
        outcomes: runs.slice(-KEPT.outcomes).map(({ status, idle }) => (idle ? 'idle' : status)),
        last: runs.at(-1),
        runs: () => runs,
        work: () => work,
        open,
        skip,
        resumedAt: resumedAt(resumes, key),
      };
    },
  };
}
