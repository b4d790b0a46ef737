// Which ledgers have anything on a job.

import { loopLedger } from '../../features/agent-loops/ledger.ts';
import { experimentLedger } from '../../features/experiments/ledger.ts';
import type { Ledger, Queries } from '../../ledger/tables.ts';
import { actionLedger } from '../actions/ledger.ts';
import { runLedger } from '../runs/ledger.ts';
import type { JobRenamed } from './renames.ts';

const byJob = (...tables: string[]): string[] => tables.map((table) => `${table} WHERE job = ?`);

const TRACES: [Ledger<JobRenamed>, string[]][] = [
  [runLedger, byJob('runs', 'calls', 'skips', 'resumes', 'renames')],
  [
    actionLedger,
    [
      "action_lines WHERE ? IN (line ->> 'filedBy', line ->> 'source')",
      "action_lines WHERE line ->> 'kind' = 'cron_edit' AND line ->> 'host' IS NULL AND line ->> 'target' = ?",
    ],
  ],
  [loopLedger, byJob('loop_runs', 'loop_states', 'messages')],
  [experimentLedger, ["experiments WHERE ? IN (experiment ->> '$.metric.job', experiment ->> '$.guard.job')"]],
];

export function ledgersKnowing(index: Queries, job: string): Ledger<JobRenamed>[] {
  const has = (rows: string): boolean => index.get(`SELECT 1 FROM ${rows} LIMIT 1`, job) !== undefined;
  return TRACES.filter(([, traces]) => traces.some(has)).map(([ledger]) => ledger);
}
