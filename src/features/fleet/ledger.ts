// state/fleet.jsonl: copies of what the other machines have done. They go into the same tables as this machine's own
// runs and calls, so whatever reads those sees the whole fleet.
import { isKeyAccount } from '../../core/accounts/identity.ts';
import { noteLockout, noteUse } from '../../core/accounts/ledger.ts';
import { type ActionEvent, actionLedger } from '../../core/actions/ledger.ts';
import { addSpend, type CallFinished, putCall } from '../../core/calls/ledger.ts';
import { type JobRenamed, moveRows, withRenames } from '../../core/jobs/renames.ts';
import type { RunClaimed, RunEvent, RunFinished, RunSkipped } from '../../core/runs/events.ts';
import { countRun, noteCoverage, putRun, runLedger } from '../../core/runs/ledger.ts';
import { launchById, startOf } from '../../core/runs/queries.ts';
import type { Line } from '../../ledger/lines.ts';
import { type Ledger, numberFrom, type Tables } from '../../ledger/tables.ts';

export const ofMachine = (name: string, machine: string): string => (name.includes('@') ? name : `${name}@${machine}`);

/** A machine's latest word on one limit. With `yields`, it only gives way to what the operator or another machine set. */
export type Tuned = { field: string; value: number | null; declared: number | null; action: string; yields: boolean };

export function tunedBy(line: Line<ActionEvent>): (Tuned & { job: string }) | undefined {
  if (!line.type.startsWith('action.') || line.kind !== 'cron_edit' || line.host) return undefined;
  const yields = line.type === 'action.overridden';
  const override = yields ? { value: null, declared: null } : line.override;
  return override && { job: line.target, field: line.field, ...override, action: line.id, yields };
}

export type CopiedLimit = Tuned & { type: 'limit.tuned'; job: string };

/** A second copy of a run or a call replaces the provisional one that the database made when its machine fell silent. */
export type Copy = {
  type: 'fleet.copied';
  machine: string;
  id: string;
  turn: number;
  copy: (RunEvent | CopiedLimit) & { ts: string };
};

/** Every record of `scope` up to that turn has been copied. It is a job's name in the fleet, or `*`. */
export type CaughtUp = { type: 'fleet.caught-up'; scope: string; turn: number };

/** Copies may have been lost, so no scope is caught up any more. */
type Repaired = { type: 'fleet.repaired' };

function putLimit(tables: Tables, machine: string, ts: string, tuned: Tuned & { job: string }): void {
  const { job, field, value, declared, action, yields } = tuned;
  const sql = 'REPLACE INTO fleet_limits VALUES (?, ?, ?, ?, ?, ?, ?, ?)';
  tables.run(sql, job, field, machine, Date.parse(ts), value, declared, action, Number(yields));
}

function removeRun(tables: Tables, id: string): void {
  const run = launchById(tables, id);
  if (!run || run.type === 'run.started') return;
  if (run.type === 'run.finished') countRun(tables, run, -1);
  if (run.billing === 'api') addSpend(tables, startOf(run), -(run.realUsd ?? 0));
  tables.run('DELETE FROM runs WHERE id = ?', id);
}

function removeCall(tables: Tables, id: string): void {
  const sql = 'DELETE FROM calls WHERE id = ? RETURNING started_at AS at, real_usd AS usd, run';
  const call = tables.get<{ at: number; usd: number | null; run: string | null }>(sql, id);
  if (call) addSpend(tables, call.at, -(call.usd ?? 0), [call.run ?? []].flat());
}

const lastStartOf = (tables: Tables, job: string): number =>
  numberFrom(tables, 'SELECT max(started_at) FROM runs WHERE job = ?', job) ?? 0;

/** Copies come in any order, and a rebuild reads them after this machine's own lines. So each goes by its time. */
function putLaunch(tables: Tables, machine: string, line: Line<RunFinished | RunClaimed>): void {
  const { job, ts } = line;
  const at = startOf(line);
  if (!putRun(tables, line, line.type === 'run.claimed' ? 'claimed' : line.status, at)) return;
  tables.run("UPDATE skips SET is_latest = 0 WHERE job = ? AND line ->> 'ts' <= ?", job, ts);
  if (line.type === 'run.claimed') return;
  countRun(tables, line, 1);
  // A login is dead on one machine only.
  const account = line.account && (isKeyAccount(line.account) ? line.account : ofMachine(line.account, machine));
  noteLockout(tables, { ...line, job: ofMachine(job, machine), account });
  if (at < lastStartOf(tables, job)) return;
  for (const note of [noteCoverage, noteUse]) note(tables, line);
  // A start copies its job's runs, and not their calls.
  if (line.calls?.realUsd && !line.cost) tables.run("REPLACE INTO metered_jobs VALUES (?, 'api')", job);
}

function putSkip(tables: Tables, line: Line<RunSkipped>): void {
  const sql = `INSERT INTO skips VALUES (?, ?, 0, ?, ?) ON CONFLICT DO UPDATE
               SET (is_latest, line) = (excluded.is_latest, excluded.line) WHERE excluded.line ->> 'ts' > line ->> 'ts'`;
  tables.run(
    sql,
    line.job,
    line.skip,
    Number(Date.parse(line.ts) > lastStartOf(tables, line.job)),
    JSON.stringify(line),
  );
}

function project(tables: Tables, line: Line<Copy | CaughtUp | Repaired>): void {
  if (line.type === 'fleet.repaired') return void tables.run('DELETE FROM fleet_turns');
  if (line.type === 'fleet.caught-up')
    return void tables.run('REPLACE INTO fleet_turns VALUES (?, ?)', line.scope, line.turn);
  if (line.type !== 'fleet.copied') return;
  const { id, machine, turn, v, seq, prev } = line;
  const isAgain = tables.get('SELECT 1 FROM fleet_copies WHERE id = ?', id) !== undefined;
  tables.run('REPLACE INTO fleet_copies VALUES (?, ?)', id, turn);
  const copy = { v, seq, prev, ...line.copy, machine };
  if (copy.type === 'run.finished' || copy.type === 'run.claimed') {
    if (isAgain) removeRun(tables, id);
    putLaunch(tables, machine, copy);
  } else if (copy.type === 'call.finished') {
    if (isAgain) removeCall(tables, id);
    putCall(tables, copy as Line<CallFinished>);
  } else if (copy.type === 'run.skipped') putSkip(tables, copy);
  else if (copy.type === 'limit.tuned') putLimit(tables, machine, copy.ts, copy);
  else runLedger.project(tables, copy);
}

const renameLimits = (tables: Tables, line: JobRenamed): void => moveRows(tables, line, ['fleet_limits']);

export const fleetLedger: Ledger<Copy | CaughtUp | Repaired | JobRenamed> = {
  file: 'fleet.jsonl',
  schema: `
    CREATE TABLE fleet_copies (id TEXT PRIMARY KEY, turn INTEGER) WITHOUT ROWID;
    CREATE TABLE fleet_turns (scope TEXT PRIMARY KEY, turn INTEGER) WITHOUT ROWID;`,
  project: withRenames(project, (tables, line) => {
    runLedger.project(tables, line as Line<JobRenamed>);
    renameLimits(tables, line);
  }),
  jobRows: ["runs WHERE job = ? AND line ->> 'machine' IS NOT NULL"],
  afterRepair: { type: 'fleet.repaired' } satisfies Repaired,
};

/** Each machine's latest word on each limit. This machine's is under the empty name. */
export const ownLimits: Ledger<ActionEvent | JobRenamed> = {
  file: actionLedger.file,
  schema: `
    CREATE TABLE fleet_limits (job TEXT, field TEXT, machine TEXT, at INTEGER, value REAL, declared REAL, id TEXT,
      yields INTEGER, PRIMARY KEY (job, field, machine)) WITHOUT ROWID;`,
  project: withRenames<ActionEvent>((tables, line) => {
    const tuned = tunedBy(line);
    if (tuned) putLimit(tables, '', line.ts, tuned);
  }, renameLimits),
};
