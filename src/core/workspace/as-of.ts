// The ledgers as they stood at an earlier time, so that all that is drawn from them is of one date.

import type { Workspace } from '../../config/workspace.ts';
import type { Line } from '../../ledger/lines.ts';
import type { AnyLedger } from '../../ledger/tables.ts';
import { completed, type RunFinished } from '../runs/ledger.ts';
import { openSalvaged, type Store } from './store.ts';

/**
 * A dry run's store that knows of nothing after the workspace's clock. A run goes by its start, and keeps its calls and
 * its end: without them it would pass for one that had died.
 */
export async function openAsOf(workspace: Workspace): Promise<Store> {
  const now = workspace.now();
  const begun = new Set<string>();
  function hadHappened(line: Line): boolean {
    const { run, call } = line as Line & { run?: string; call?: string };
    const isEnd = line.type === 'run.finished';
    const id = line.type.startsWith('call.') ? call : line.type.startsWith('run.') ? run : undefined;
    const isPast = Date.parse(isEnd ? completed(line as Line<RunFinished>).startedAt : line.ts) <= now;
    if (id === undefined) return isPast;
    if (isPast && line.type.endsWith('.started')) begun.add(id);
    return line.type.endsWith('.finished') ? begun.delete(id) || isPast : isPast;
  }
  const upToNow = (ledger: AnyLedger): AnyLedger => ({
    ...ledger,
    project: (tables, line) => void (hadHappened(line) && ledger.project(tables, line)),
  });
  return (await openSalvaged(workspace, upToNow)).store;
}
