import { DAY } from '../../base/clock.ts';
import { findSections, removeRanges } from '../../base/shared-file.ts';
import { type Block, findBlocks, proposalsFile } from '../../core/actions/blocks.ts';
import { KEPT_DAYS } from '../../core/actions/journal.ts';
import { idOf } from '../../core/actions/proposal.ts';
import { actionById } from '../../core/actions/queries.ts';
import type { Store } from '../../core/workspace/store.ts';

/** Takes our old tables and old settled blocks out of the proposals file. The ledger keeps all that they said. */
export function prune(store: Store): void {
  if (store.dryRun) return;
  const file = proposalsFile(store);
  const cutoff = store.now() - KEPT_DAYS * DAY;

  function isOldAndSettled(block: Block): boolean {
    const actions = block.applies.map((entry) => actionById(store, idOf(block, entry)));
    const settled = actions.every((action) => action && action.state !== 'pending' && !action.intent);
    return settled && (block.at ?? Date.parse(actions[0]?.proposedAt ?? '')) < cutoff;
  }

  store.transact(() =>
    removeRanges(file, `${file}.bak`, (lines) => [
      ...findSections(lines).filter(({ intact, at }) => intact && at < cutoff),
      ...findBlocks(lines, store.config.timezone)
        .blocks.filter(isOldAndSettled)
        .flatMap(({ ranges }) => ranges),
    ]),
  );
}
