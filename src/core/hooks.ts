// Where a feature takes part in the core's work. `app/registry.ts` fills these from the manifests.
import type { Lazy } from '../config/features.ts';
import type { AnyLedger } from '../ledger/tables.ts';
import type { Condition } from './alerts/events.ts';
import type { Skip } from './jobs/gate-rules.ts';
import type { Store } from './workspace/store.ts';

/** What the operator should be told of now. An alert is closed once its source no longer gives it. */
export type AlertSource = (store: Store) => Condition[];

export type Hooks = {
  /** Each with its tables in the index. */
  ledgers: AnyLedger[];
  /** The names of those, and of the ledgers that have no tables. */
  ledgerFiles: string[];
  alertSources: Lazy<AlertSource>[];
  /** Each scales the day's allowance of alerts. */
  alertTempo: Lazy<(store: Store) => number>[];
};

/** What the gate asks about a job besides the rules that hold for all. */
export type StartConditions = {
  /** Why it may not start, even with --force. */
  closed?(store: Store, job: string): Skip | undefined;
  /** For a job of whose starts only some count towards `maxDailyRuns`. */
  startsToday?(store: Store): number;
};

declare module '../config/features.ts' {
  interface Features extends Hooks {}
  interface AgentJob extends StartConditions {}
}
