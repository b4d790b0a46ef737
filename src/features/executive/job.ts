// The executive as a job. Every command reads this, so it stands apart from the keys of its config.
import type { JobConfig } from '../../config/schema.ts';
import { LOOP_DEFAULTS } from '../agent-loops/job.ts';

/** What holds for the keys that `jobs.exec-loop` leaves out. */
export const EXECUTIVE_JOB: JobConfig = {
  ...LOOP_DEFAULTS,
  enabled: false,
  hours: { from: 5 * 60, to: 22 * 60 },
  intervalMinutes: 90,
  maxDailyRuns: 20,
  timeoutSeconds: 2100,
};

export const EXECUTIVE_DAILY_USD = 2;
