import type { Store } from '../core/workspace/store.ts';

/** One piece of housekeeping. It gives a sentence for each thing that it did, or in a dry run would do. */
export type Chore = (store: Store, signal?: AbortSignal) => Promise<string[]>;
