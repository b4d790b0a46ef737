// What a feature is declared with. A manifest is in every binary, so all that does work is behind a loader.
import type { BuiltinLoop, Features, JobSource, Lazy } from '../config/features.ts';
import type { ConfigPart } from '../config/schema.ts';
import type { Context } from '../config/workspace.ts';
import type { Hooks } from '../core/hooks.ts';
import type { Store } from '../core/workspace/store.ts';
import type { AnyLedger } from '../ledger/tables.ts';
import type { Route } from './api/route.ts';
import type { Definition } from './cli/command.ts';
import type { Operation } from './operation.ts';
import type { Tabs } from './pages/layout.ts';
import type { PageRoute } from './pages/route.ts';

/** The headings of `loopkeeper --help --all`, in their order. */
const HELP_GROUPS = {
  start: 'Start here:',
  daily: 'Day to day:',
  changes: 'Changes:',
  agents: 'Agent loops and the executive:',
  work: 'Tasks, spawns and experiments:',
  memory: 'Memory, skills and balance:',
  record: 'The record:',
  setup: 'Setting up:',
  loops: 'Loops, each also a binary of its own like loop-run:',
};

type HelpGroup = keyof typeof HELP_GROUPS;

/** One piece of housekeeping. It gives a sentence for each thing that it did, or in a dry run would do. */
export type Chore = (store: Store, signal?: AbortSignal) => string[] | Promise<string[]>;

/**
 * Upkeep goes through these in order, and within one by the registry. `seal` follows all that writes and precedes the
 * backup. `prune` follows the backup, and is left out if anything has failed.
 */
export type ChoreStage = 'update' | 'seal' | 'prune';

/** Of each hook, a feature gives at most one. */
type Contribution = {
  [Hook in Exclude<keyof Hooks, 'ledgers' | 'ledgerFiles' | 'actionKinds' | 'alertKinds'>]?: Hooks[Hook][number];
};

export type Feature = Contribution & {
  /** The folders of the other features that this one may import. `scripts/check-imports.mjs` holds it to that. */
  uses?: string[];
  config?: Lazy<ConfigPart>;
  commands?: Partial<Record<HelpGroup, Record<string, Lazy<Definition>>>>;
  /** Each has a command of the same name. */
  loops?: Record<string, BuiltinLoop>;
  /** One that has no tables is given by its file's name. A second declaration of a file adds to the first. */
  ledgers?: (AnyLedger | string)[];
  jobs?: JobSource;
  actionKinds?: Hooks['actionKinds'];
  alertKinds?: Partial<Hooks['alertKinds']>;
  secrets?: Features['secrets'][number];
  routes?: Lazy<readonly Route[]>[];
  pages?: Lazy<readonly PageRoute[]>;
  /** Those of its pages that the bar at the top leads to, while they are in use. */
  tabs?: Tabs;
  /** For MCP clients. */
  tools?: (context: Context) => Promise<readonly Operation[]>;
  chores?: Partial<Record<ChoreStage, Lazy<Chore>[]>>;
};

declare module '../config/features.ts' {
  interface Features {
    manifests: readonly Feature[];
  }
}

export const commandNamed = ({ features }: Context, name: string): Lazy<Definition> | undefined =>
  features.manifests
    .flatMap(({ commands = {} }) => Object.values(commands))
    .find((group) => Object.hasOwn(group, name))?.[name];

export const commandsOf = ({ features }: Context) =>
  Object.entries(HELP_GROUPS).flatMap(([key, group]) =>
    features.manifests
      .flatMap(({ commands }) => Object.entries(commands?.[key as HelpGroup] ?? {}))
      .map(([name, load]) => ({ group, name, load })),
  );
