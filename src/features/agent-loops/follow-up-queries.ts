// The operator's follow-ups. Their words are in the first line of each run that tried them.
import { DAY } from '../../base/clock.ts';
import { groupBy } from '../../base/lists.ts';
import type { QueriesNow } from '../../core/runs/queries.ts';
import type { Parameter, Queries } from '../../ledger/tables.ts';
import { type LoopRun, loopRunById } from './queries.ts';

/** Words as old as this may no longer be meant, so they wait for the operator. */
const TRIED_FOR_MS = 7 * DAY;

/** `tries` are oldest first, and `last` is the last of them. Once it is `isStalled`, no tick tries it again. */
export type FollowUp = { from: string; content: string; tries: LoopRun[]; last: LoopRun; isStalled: boolean };

type Try = { run: string; origin: string; content: string };

function triesWhere(index: Queries, where: string, ...parameters: Parameter[]): Try[] {
  const sql = `SELECT run, origin, line ->> '$.trigger.content' AS content
               FROM loop_runs l INDEXED BY loop_runs_by_origin JOIN loop_lines USING (run, seq)
               WHERE origin IS NOT NULL AND trigger = 'followup' AND ${where} ORDER BY seq`;
  return index.all(sql, ...parameters);
}

/** The runs that followed one up, each with its words; oldest first. */
export const followUpsOf = (index: Queries, run: string): { run: string; content: string }[] =>
  triesWhere(index, 'origin = ?', run).map((each) => ({ run: each.run, content: each.content }));

/** The tries of these words since one of them last came to an end or was cancelled, oldest first. */
export function unfinishedTries(index: Queries, from: string, content: string): LoopRun[] {
  const all = followUpsOf(index, from).flatMap((each) =>
    each.content === content ? (loopRunById(index, each.run) ?? []) : [],
  );
  return all.slice(all.findLastIndex(({ conclusion, cancelled }) => conclusion || cancelled) + 1);
}

/** Those that no run has carried to an end and none is trying now, oldest first. */
export function owedFollowUps(store: QueriesNow): FollowUp[] {
  const unfinished = triesWhere(store, 'outcome IS NULL AND cancelled IS NULL');
  return [...groupBy(unfinished, ({ origin, content }) => `${origin} ${content}`).values()].flatMap(([one]) => {
    const tries = one ? unfinishedTries(store, one.origin, one.content) : [];
    const last = tries.at(-1);
    if (!one || !last || last.status === 'running' || last.status === null) return [];
    // As with an answer, an outage of the model does not count against it.
    const isStalled = tries.filter(({ spoke }) => spoke).length >= 2 || store.now() - last.at > TRIED_FOR_MS;
    return { from: one.origin, content: one.content, tries, last, isStalled };
  });
}

/** The follow-up that a run failed to carry out, if that is still owed. */
export const owedFollowUpOf = (store: QueriesNow, run: string): FollowUp | undefined =>
  owedFollowUps(store).find(({ tries }) => tries.some((each) => each.run === run));
