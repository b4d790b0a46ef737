import type { HostRef, RunFinished } from '../store/ledgers/runs.ts';

export type HostSchedule = { cron: string; zone: string | undefined } | { everyMs: number } | { at: number };

export type HostJob = HostRef & {
  job: string;
  enabled: boolean;
  schedule: HostSchedule | undefined;
  timeoutSeconds: number | null;
  /** The limit that the host uses when the job declares none. */
  defaultTimeoutSeconds: number;
  /** Why its limit is not ours to change, if it is not. */
  untunable: string | undefined;
  /** The host made it for its own upkeep. */
  internal?: boolean;
  lastRunAt?: number;
  runningSince?: number;
};

/** Another scheduler, whose jobs we watch and tune but do not run. A call that fails throws a fault. */
export type Host = {
  name: string;
  jobs(): Promise<HostJob[]>;
  /** Finished runs in any order: at least all that ended after `since`. */
  runs(since: number): Promise<RunFinished[]>;
  /** Sets a job's limit and gives the job as the host now has it. A host that is only read has none. */
  setTimeout?: (job: HostJob, seconds: number | null) => Promise<HostJob>;
};
