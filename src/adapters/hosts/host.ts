import type { HostRef } from '../../base/job-name.ts';
import type { Config } from '../../config/schema.ts';
import type { Usage } from '../prices/cost.ts';

/** A job that an `event` starts is never due. */
export type HostSchedule =
  { cron: string; zone: string | undefined } | { everyMs: number } | { at: number } | { event: string };

/** A slot at which the host did not run a job. It is `routine` when the operator arranged that, as with quiet hours. */
export type HostSkip = { jobId: string; at: number; why: string; routine: boolean };

/** How the host says that a job's last slot went, and how many in a row went that way. */
export type HostResult = { times: number } & (
  | { status: 'ok' }
  | { status: 'error'; why: string }
  | { status: 'skipped'; why: string; routine: boolean }
);

export type HostJob = HostRef & {
  job: string;
  enabled: boolean;
  schedule: HostSchedule | undefined;
  timeoutSeconds: number | null;
  /** The limit that the host uses when the job declares none. */
  defaultTimeoutSeconds: number;
  /** Not even that limit applies. */
  unlimited?: boolean;
  /** Why its limit is not ours to change, if it is not. */
  untunable: string | undefined;
  /** The host made it for its own upkeep. */
  internal?: boolean;
  /** It runs once, and is then deleted or disabled. */
  once?: boolean;
  /** When it was made, or given its present schedule. */
  scheduledAt?: number;
  /** The host has put its next run off until then. */
  notBefore?: number;
  /** A run may start this long after its slot. */
  staggerMs?: number;
  lastRunAt?: number;
  lastResult?: HostResult;
  runningSince?: number;
  /** It runs only when a check at its slot says so. A check that says no leaves no run. */
  condition?: { checkedAt: number | undefined; firedAt: number | undefined; errorsInARow: number | undefined };
  /** Why the host itself has stopped running it, and what starts it again. */
  stopped?: string;
  /** Why nothing can be said of whether it works. */
  unclear?: string;
  /** Its latest skips, oldest first. They are no runs, so they are kept here and not in the ledger. */
  skips?: HostSkip[];
};

/** A run that has ended, as the ledger takes it. */
export type HostRun = HostRef & {
  type: 'run.finished';
  job: string;
  run: string;
  status: 'ok' | 'error' | 'timeout';
  startedAt: string;
  durationMs: number;
  error?: string;
  usage?: Usage;
};

/** What is known of a host without asking it, so also of one that is no longer configured. */
export type HostKind = {
  /** Its key under `hosts` in the config, and the `host` of its jobs in the ledgers. */
  name: keyof NonNullable<Config['hosts']>;
  label: string;
  /** It delays a failing job's next run by up to this much. */
  backoffMs: number;
  /** What must be running for its command to answer. */
  server: string;
  /** What caps its replies, since one job has no cap of its own. */
  tokenCap: string;
  /** For an operator who has to set a job's limit by hand. */
  timeoutCommand(jobId: string, seconds: number | null): string;
};

/** Another scheduler, whose jobs we watch and tune but do not run. A call that fails throws a fault. */
export type Host = {
  name: string;
  jobs(): Promise<HostJob[]>;
  /** Finished runs in any order: at least all that ended after `since`. */
  runs(since: number): Promise<HostRun[]>;
  /** What the last calls of those two found and did not give: skips, and why rows could not be taken for jobs. */
  leftOut: { skips: HostSkip[]; jobs: string[] };
  /** Sets a job's limit and gives the job as the host now has it. A host that is only read has none. */
  setTimeout?: (job: HostJob, seconds: number | null) => Promise<HostJob>;
};
