// What the operator should hear about an account, once for all the jobs that share it.
import { DAY, HOUR, horizonOf } from '../../base/clock.ts';
import { some } from '../../base/format.ts';
import { groupBy } from '../../base/lists.ts';
import { isBuiltin, isEnabled } from '../../config/features.ts';
import { declaredJob } from '../../config/workspace.ts';
import { allLockouts, type Lockout } from '../accounts/ledger.ts';
import { closedText, closedWindows, type Standing } from '../accounts/quota.ts';
import type { Store } from '../workspace/store.ts';
import type { Condition } from './events.ts';

const NAMES_SHOWN = 10;

/** Nothing says that a job which is not in the config will be run again. */
const AD_HOC_MS = 3 * DAY;

function lockoutNews(store: Store): Condition[] {
  const matters = ({ job, at }: Lockout): boolean => {
    const settings = declaredJob(store, job);
    const isExpected = settings !== undefined || isBuiltin(store, job) || store.now() - at < AD_HOC_MS;
    return isExpected && isEnabled(settings) && settings?.watch !== false && at <= horizonOf(store.now());
  };
  return [...groupBy(allLockouts(store).filter(matters), ({ account }) => account)].map(([account, all]) => {
    const { cause, error } = all.at(-1) as Lockout;
    const jobs = all.map(({ job }) => job).sort();
    const what =
      cause === 'auth' ? 'was refused. Log in again, or renew the key' : 'is out of quota, with no time to reset';
    const message = `${account.replace(/^t/, 'T')} ${what}. ${jobs.length > 1 ? 'The jobs' : 'The job'} ${some(jobs, NAMES_SHOWN)} failed, with: ${error}`;
    return { kind: 'locked-out', subject: account, name: account, message, cause: `${cause} ${jobs.join(' ')}` };
  });
}

/** Two runs may word one reset a little differently, so a window is known by its hour. */
function quotaNews(store: Store): Condition[] {
  return [...groupBy(closedWindows(store), ({ account }) => account)].map(([account, windows]) => {
    const window = windows[0] as Standing;
    const who = window.model ? `Its jobs that use ${window.model}` : 'Its jobs';
    const message = `${closedText(store, window).replace(/^t/, 'T')} ${who} wait, and those with catchUp run afterwards.`;
    const subject = `${account} ${Math.round(Date.parse(window.resetsAt) / HOUR)}`;
    return { kind: 'quota', subject, name: account, message };
  });
}

export const accountNews = (store: Store): Condition[] => [...lockoutNews(store), ...quotaNews(store)];
