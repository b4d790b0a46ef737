import type { Store } from '../../core/workspace/store.ts';
import type { Tabs } from '../pages/layout.ts';

/** A request's ways into the workspace. Each call reads the config again, and gives a store that has caught up. */
export type Visit = {
  /** A dry run's store, in which dead runs show as dead. */
  read(): Promise<Store>;
  /** A real one, once no other process holds the write lock. */
  write(): Promise<Store>;
  /** For what must work whatever state the config, the lock and the ledgers are in. Nothing has been caught up. */
  regardless(): Promise<Store>;
};

/** What a token allows: everything, only to look, or only to send events, and then perhaps to one loop. */
export type Grant = { scope: 'all' | 'read' } | { scope: 'events'; loop?: string };

/** The stores are closed when the handler returns. One that is asked for after that is the caller's to close. */
export type ServerEnv = { Variables: Visit & { body: Buffer; tabs: Tabs } };
