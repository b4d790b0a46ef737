// When a part of the run ledger is lost, so is the count of what has been spent.
import fs from 'node:fs';
import { alteredFile } from '../store/ledger.ts';
import { runLedger } from '../store/ledgers/runs.ts';
import type { Store } from '../store/store.ts';
import { keepWitness } from '../store/witness.ts';
import { statePath, type Workspace } from '../store/workspace.ts';
import { ownDailyUsd } from './caps.ts';

/** A maxRunUsd starts afresh with each run, and needs no history. */
function isCountedOverTime(workspace: Workspace, job: string): boolean {
  const { dailyUsd, monthlyUsd } = workspace.config.budget ?? {};
  return (dailyUsd ?? monthlyUsd ?? ownDailyUsd(workspace, job)) !== undefined;
}

/** Call this under the write lock, after recording a charge. */
export function witnessSpend(store: Store, job: string, realUsd: number | undefined): void {
  if (realUsd && !store.isAside && isCountedOverTime(store, job)) keepWitness(store);
}

/** Why a job may not spend real money until the operator says so, if that is how it stands. Ask an open store. */
export function whySpendIsUnknown(store: Store, job: string): string | undefined {
  const ledger = statePath(store, runLedger.file);
  if (!isCountedOverTime(store, job) || !fs.existsSync(alteredFile(ledger))) return undefined;
  const ways = `Restore it from a backup, or delete ${alteredFile(ledger)} to go on without.`;
  return `${ledger} has lost some of its record, so what has been spent is not known. ${ways}`;
}
