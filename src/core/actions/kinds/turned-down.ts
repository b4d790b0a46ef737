import { DAY } from '../../../base/clock.ts';
import type { Store } from '../../workspace/store.ts';
import { type Action, type Change, subjectOf } from '../ledger.ts';
import { actionsOn } from '../queries.ts';
import type { ActionCheck } from './kind.ts';

/** How long a no stands against something that may well be right another day. */
const QUIET_DAYS = 14;

type Essence<C> = (change: C) => string;

/** The earlier actions that asked for the same thing, oldest first. */
export function twinsOf<C extends Change>(store: Store, change: C, essence: Essence<C>): Action<C>[] {
  const onSubject = actionsOn(store, subjectOf(change)) as unknown[] as Action<C>[];
  return onSubject.filter((earlier) => essence(earlier) === essence(change));
}

const isNo = ({ state }: Pick<Action, 'state'>): boolean => state === 'denied' || state === 'undone';

const refusedAfter = (no: Pick<Action, 'id' | 'state'>): ActionCheck => ({
  verdict: 'refuse',
  why: `the same change was ${no.state} as ${no.id}`,
});

/** For a change that no runs can speak for: once the operator has said no to it, that stands. */
export function turnedDown<C extends Change>(store: Store, change: C, essence: Essence<C>): ActionCheck | undefined {
  const no = twinsOf(store, change, essence).find(isNo);
  return no && refusedAfter(no);
}

/** For what can rightly be done many times. After a no, or an end that nobody saw, the next time is the operator's. */
export function checkRepeat<C extends Change>(store: Store, change: C, essence: Essence<C>): ActionCheck {
  const last = twinsOf(store, change, essence).findLast((twin) => isNo(twin) || twin.appliedAt !== null);
  if (last?.cause === 'unknown-end') return { verdict: 'sound', review: `nobody knows how the same ${last.id} ended` };
  if (!last || !isNo(last)) return { verdict: 'sound' };
  return store.now() - Date.parse(last.ts) < QUIET_DAYS * DAY
    ? refusedAfter(last)
    : { verdict: 'sound', review: `the same change was once ${last.state}, as ${last.id}` };
}
