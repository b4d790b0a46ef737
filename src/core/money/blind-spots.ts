// Where the count of money is known to be wrong or short, and the operator can put that right.
import { knownTariff } from '../../adapters/prices/tariffs.ts';
import { DAY, iso } from '../../base/clock.ts';
import { oneLine } from '../../base/text.ts';
import { declaredJob } from '../../config/workspace.ts';
import { settingsOf } from '../jobs/limits.ts';
import { ownJob } from '../jobs/roster.ts';
import { totalsByJob } from '../runs/queries.ts';
import type { Store } from '../workspace/store.ts';
import { hasMoneyLimit } from './caps.ts';
import { guessedPricesSince, lastUncounted, usedKeyLately } from './queries.ts';

/** A job that is not in the config cannot be removed from it, so it is taken to be gone after this long. */
const AD_HOC_MS = 7 * DAY;

/** Long enough for a monthly job to use the model again. */
const GUESS_MS = 32 * DAY;

/** `why` has the cause and the remedy. `limited` when a limit of money applies to the job, and so cannot hold. */
export type UncountedJob = { job: string; run: string | null; at: string; why: string; limited: boolean };

/** The jobs that may run again, and were not counted in full when they last used a model. */
export function uncountedJobs(store: Store): UncountedJob[] {
  return lastUncounted(store)
    .filter(({ job, at }) => {
      const isLive = ownJob(store, job)?.enabled && (declaredJob(store, job) || store.now() - at < AD_HOC_MS);
      return isLive && (settingsOf(store, job).billing ?? 'api') === 'api';
    })
    .map(({ job, run, at, why }) => ({ job, run, at: iso(at), why, limited: hasMoneyLimit(store, job) }));
}

/** The models that were lately charged at a guess, and still have no price. */
export const guessedModels = (store: Store): string[] =>
  guessedPricesSince(store, store.now() - GUESS_MS).filter((model) => !knownTariff(store.config.prices, { model }));

export const guessedText = (model: string): string =>
  `${oneLine(model, 100)} has no price, so it is charged at the highest known rate.`;

export const GUESSED_FIX = 'Add it to prices in the config, in dollars per million input and output tokens.';

/** The jobs that are declared to be on a subscription, and paid with a key in their last run or within a day. */
export function keyUsers(store: Store): string[] {
  return [...totalsByJob(store).keys()]
    .filter((job) => settingsOf(store, job).billing === 'subscription' && ownJob(store, job)?.enabled)
    .filter((job) => usedKeyLately(store, job, store.now() - DAY));
}

export const USED_KEY = 'its billing is subscription, but it used an API key, which costs real money.';

export const USED_KEY_FIX = 'Take the key out of its environment, or set its billing to api.';
