import { thisDay } from '../../config/workspace.ts';
import type { StartConditions } from '../../core/hooks.ts';
import type { Store } from '../../core/workspace/store.ts';
import { EXECUTIVE } from '../agent-loops/manifest.ts';
import { loopRunsDuring } from '../agent-loops/queries.ts';
import { endedObjection } from '../agent-loops/start-conditions.ts';

/** Cycles that chose to do nothing are not counted, and nor is going on with one after its answer. */
const cyclesToday = (store: Store): number =>
  loopRunsDuring(store, EXECUTIVE, thisDay(store)).filter(
    ({ conclusion, trigger }) => conclusion?.outcome !== 'skipped' && trigger !== 'answer',
  ).length;

export const startConditions: StartConditions = { closed: endedObjection, startsToday: cyclesToday };
