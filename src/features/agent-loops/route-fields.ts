// What the routes of agent loops and of the executive both take.
import type { Store } from '../../core/workspace/store.ts';
import { found } from '../../kit/api/named.ts';
import { END, type Paging, type ResultPage, type RunFilter, readCursor } from '../../kit/api/paging.ts';
import * as is from '../../kit/fields.ts';
import { about } from '../../kit/fields.ts';
import type { Queries } from '../../ledger/tables.ts';
import { requireAgent } from './find.ts';
import { LONGEST } from './messages.ts';
import { type LoopRun, loopRunById } from './queries.ts';

export const loopNamed = (store: Store, name: string): string => found(() => requireAgent(store, name));

export const content = (what: keyof typeof LONGEST) => about(`the ${what}`, is.text(LONGEST[what]));

/** No index has a cycle's state, so a page looks for one among this many at the most. */
const CYCLES_SEARCHED = 1000;

/** The runs of one agent loop, or of the executive, that `keep` lets through. */
export function cyclesPage(
  index: Queries,
  job: string,
  { since = -END, limit, cursor }: Pick<RunFilter, 'since'> & Paging,
  keep?: (cycle: LoopRun) => boolean,
): ResultPage<LoopRun> {
  const [before = END] = readCursor(cursor, 1);
  const rows = index.all<{ run: string; seq: number; at: number }>(
    'SELECT run, seq, at FROM loop_runs WHERE job = ? AND seq < ? ORDER BY seq DESC LIMIT ?',
    job,
    before,
    (keep ? CYCLES_SEARCHED : limit) + 1,
  );
  const recent = rows.filter(({ at }) => at >= since);
  const items: LoopRun[] = [];
  for (const [i, { run, seq }] of recent.entries()) {
    if (items.length === limit || i === CYCLES_SEARCHED) return { items, next: String(seq + 1) };
    const cycle = loopRunById(index, run);
    if (cycle && (keep?.(cycle) ?? true)) items.push(cycle);
  }
  return { items, next: null };
}
