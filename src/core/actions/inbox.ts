import type { Store } from '../workspace/store.ts';
import { findBlocks, proposalsFile, readProposalsFile } from './blocks.ts';
import { idOf, readEntry, type Submission } from './proposal.ts';
import { actionById } from './queries.ts';

/** The proposals in the file that have not been decided, in its order, and `file:line: cause` for each broken block. */
export function readInbox(store: Store): { undecided: Submission[]; problems: string[] } {
  const { blocks, broken } = findBlocks(readProposalsFile(store), store.config.timezone);
  const undecided = new Map<string, Submission>();
  for (const block of blocks) {
    for (const entry of block.applies) {
      const id = idOf(block, entry);
      if (!undecided.has(id) && !actionById(store, id)) undecided.set(id, readEntry(store, block, entry));
    }
  }
  return {
    undecided: [...undecided.values()],
    problems: broken.map(
      ({ line, cause }) => `${proposalsFile(store)}:${line}: ${store.redact(cause)}, so it is passed over.`,
    ),
  };
}
