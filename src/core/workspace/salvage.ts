// Showing how things stand is what a person wants first when jobs have stopped, so a damaged ledger must not prevent it.
import { fault, messageOf, type Problem } from '../../base/errors.ts';
import { count } from '../../base/format.ts';
import type { Workspace } from '../../config/workspace.ts';
import type { Line } from '../../ledger/lines.ts';
import type { AnyLedger } from '../../ledger/tables.ts';
import { completed, type RunFinished } from '../runs/ledger.ts';
import { openSalvaged, type Store } from './store.ts';

/** With `damage`, what is `shown` was made from the lines that can still be read. */
export async function despiteDamage<T>(
  store: Store,
  show: (store: Store, damage?: Problem) => T | Promise<T>,
): Promise<{ shown: T; damage?: Problem }> {
  try {
    for (const error of store.damage().values()) throw error;
    return { shown: await show(store) };
  } catch (error) {
    const salvaged = await openSalvaged(store).catch(() => undefined);
    if (!salvaged?.unread) throw error;
    const damage = fault(`${messageOf(error)}\nThis leaves out ${count(salvaged.unread, 'line')} that cannot be read.`);
    return { shown: await show(salvaged.store, damage), damage };
  }
}

// The ledgers as they stood at an earlier time, so that all that is drawn from them is of one date.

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
