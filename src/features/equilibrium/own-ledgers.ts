// The two sources that need no file. Each gives a percentage.

import { daysUpTo } from '../../base/clock.ts';
import { count, some } from '../../base/format.ts';
import { mean } from '../../base/lists.ts';
import type { Store } from '../../core/workspace/store.ts';
import { allTasks } from '../tasks/queries.ts';
import { type DimensionConfig, RUNS_DAYS } from './config.ts';
import { healthDuring } from './queries.ts';
import { lastDaysText, type Observation } from './signals/observe.ts';

/** Each job counts once, or one that runs every minute would hide a daily one that always fails. */
export function observeRuns(store: Store, { lastDays = RUNS_DAYS }: DimensionConfig): Observation {
  const now = store.now();
  const jobs = healthDuring(store, { start: daysUpTo(now, lastDays, store.config.timezone).start, end: now + 1 });
  if (jobs.length === 0) return { nothing: `no run has finished ${lastDaysText(lastDays)}` };
  const failing = jobs
    .filter(({ failures }) => failures > 0)
    .sort((a, b) => b.failures / b.runs - a.failures / a.runs)
    .map(({ job, runs, failures }) => `${job} (${failures} of ${runs})`);
  const news = failing.length > 0 ? `failed runs of ${some(failing, 3)}` : `no failure in ${count(jobs.length, 'job')}`;
  return {
    value: 100 * mean(jobs.map(({ runs, failures }) => 1 - failures / runs)),
    items: jobs.length,
    at: Math.max(...jobs.map(({ newest }) => newest)),
    summary: `${news} ${lastDaysText(lastDays)}`,
  };
}

/** The share of the open tasks that are not overdue. */
export function observeTasks(store: Store): Observation {
  const at = store.now();
  const tasks = allTasks(store);
  if (tasks.length === 0) return { nothing: 'there are no tasks yet', items: 0, at };
  const open = tasks.filter(({ state }) => state !== 'DONE' && state !== 'CANCELLED');
  const overdue = open.filter(({ dueAt }) => dueAt !== undefined && Date.parse(dueAt) < at).map(({ title }) => title);
  const which = overdue.length > 0 ? `: ${some(overdue, 3)}` : '';
  return {
    value: open.length === 0 ? 100 : 100 * (1 - overdue.length / open.length),
    items: open.length,
    at,
    summary: `${overdue.length} of ${count(open.length, 'open task')} overdue${which}`,
  };
}
