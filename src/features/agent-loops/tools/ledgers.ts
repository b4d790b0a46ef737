// query_ledger: the workspace's own record.
import * as z from 'zod/mini';
import { DAY } from '../../../base/clock.ts';
import { refusal } from '../../../base/errors.ts';
import { allActions } from '../../../core/actions/queries.ts';
import { findJobKey } from '../../../core/jobs/roster.ts';
import { launchById, launchesSince } from '../../../core/runs/queries.ts';
import { logPath } from '../../../core/runs/run-files.ts';
import { actionRow, jobRows, runRow } from '../engine/rows.ts';
import { fileLines } from './file-lines.ts';
import { page } from './paging.ts';
import { column, described, offset, optionalText, type Tool, tool } from './tool.ts';

const DEFAULT_DAYS = 7;
const MOST_RUNS = 20_000;

export const ledgerTool: Tool = tool({
  name: 'query_ledger',
  description:
    "The record of the operator's scheduled jobs. jobs: each job's limits and health. runs and actions: the newest first. output: what one run printed.",
  input: {
    what: z.enum(['jobs', 'runs', 'actions', 'output']),
    job: optionalText('For runs: only this job.'),
    status: z.optional(described(z.enum(['ok', 'error', 'timeout', 'cancelled', 'orphaned', 'blocked']), 'For runs.')),
    days: z.optional(described(z.number(), `For runs and actions: how far back. The default is ${DEFAULT_DAYS}.`)),
    run: optionalText("For output: the run's id."),
    offset,
    column,
  },
  run(session, { what, job, status, days = DEFAULT_DAYS, run, offset: skip, column: within }) {
    const { store } = session;
    if (days <= 0) throw refusal('days counts back from now, so it is over 0.');
    const since = store.now() - days * DAY;
    const of = [`The last ${days} days`, job, status].filter(Boolean).join(', ');
    if (what === 'jobs') return page(session, jobRows(store), { of: 'Every job', noun: 'job', offset: skip });
    if (what === 'actions') {
      const found = allActions(store).filter(({ ts }) => Date.parse(ts) >= since);
      const rows = found.reverse().map((action) => actionRow(store, action));
      return page(session, rows, { of: `The actions of the last ${days} days`, noun: 'action', offset: skip });
    }
    if (what === 'runs') {
      const found = launchesSince(store, { since, job: job && findJobKey(store, job), status }, MOST_RUNS);
      const gaps = () => (found.length < MOST_RUNS ? undefined : 'there are more; ask for fewer days or one job');
      return page(session, found.map(runRow), { of, noun: 'run', offset: skip, gaps });
    }
    const launch = launchById(store, run ?? '');
    if (!launch || launch.run === session.record.run) throw refusal('No other run has that id.');
    const lines = fileLines(logPath(store, launch), session.signal);
    return page(session, lines, { of: `The output of ${launch.run}`, noun: 'line', offset: skip, column: within });
  },
});
