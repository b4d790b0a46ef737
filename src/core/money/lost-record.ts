// When a part of the run ledger is lost, so is the count of what has been spent.
import fs from 'node:fs';
import { statePath, type Workspace } from '../../config/workspace.ts';
import { alteredFile } from '../../ledger/lines.ts';
import { runLedger } from '../runs/ledger.ts';
import type { Store } from '../workspace/store.ts';
import { hasWitness, keepWitness } from '../workspace/witness.ts';
import type { DaySpend } from './budget.ts';
import { ownDailyUsd } from './caps.ts';

/** A maxRunUsd starts afresh with each run, and needs no history. */
function isCountedOverTime(workspace: Workspace, job: string): boolean {
  const { dailyUsd, monthlyUsd } = workspace.config.budget ?? {};
  return (dailyUsd ?? monthlyUsd ?? ownDailyUsd(workspace, job)) !== undefined;
}

/** Call this under the write lock, after recording a charge. `own` is one that is a run's own, and not a call's. */
export function witnessSpend(store: Store, job: string, realUsd: number | undefined, own = false): void {
  if (realUsd && !store.isAside && isCountedOverTime(store, job)) keepWitness(store, own ? job : undefined);
}

/** For money that was spent before this machine or this release kept a witness. */
export function witnessEarlierSpend(store: Store, job: string, { spentUsd, monthSpentUsd }: DaySpend): void {
  if (spentUsd + (monthSpentUsd ?? 0) > 0 && isCountedOverTime(store, job) && !hasWitness(store)) keepWitness(store);
}

/** Why a job may not spend real money until the operator says so, if that is how it stands. */
export function whySpendIsUnknown(store: Store, job: string): string | undefined {
  const ledger = statePath(store, runLedger.file);
  if (!isCountedOverTime(store, job)) return undefined;
  // A loss is found when the index is brought up to date, which this does.
  store.damage();
  if (!fs.existsSync(alteredFile(ledger))) return undefined;
  const ways = `Restore it from a backup, or delete ${alteredFile(ledger)} to go on without.`;
  return `${ledger} has lost some of its record, so what has been spent is not known. ${ways}`;
}
