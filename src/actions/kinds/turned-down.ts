import { actionsOn } from '../../store/ledgers/action-queries.ts';
import { type Change, subjectOf } from '../../store/ledgers/actions.ts';
import type { Store } from '../../store/store.ts';
import { sameChange } from '../proposal.ts';
import type { Check } from './handler.ts';

/** For a change that no runs can speak for: once the operator has said no to it, that stands. */
export function turnedDown(store: Store, change: Change): Check | undefined {
  const no = actionsOn(store, subjectOf(change)).find(
    (earlier) => (earlier.state === 'denied' || earlier.state === 'undone') && sameChange(earlier, change),
  );
  return no && { verdict: 'refuse', why: `the same change was ${no.state} as ${no.id}` };
}
