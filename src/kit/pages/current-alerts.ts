// An alert stays open until the watchdog's next tick. A page must not go on claiming what it can see has passed.

import { type AlertKind, type Condition, JOB_KINDS } from '../../core/alerts/events.ts';
import { moneyNews } from '../../core/alerts/money-news.ts';
import { configNews } from '../../core/alerts/news.ts';
import { type Alert, alertId, noAlerts } from '../../core/alerts/state.ts';
import { isUnwell, type Status } from '../../core/health/status.ts';
import { longPauses } from '../../core/health/surroundings.ts';
import type { Store } from '../../core/workspace/store.ts';
import { keyOfJob } from './health.ts';

/** Each way of looking that is cheap enough for a page, with the kinds of alert that it finds. */
const LOOKS: [AlertKind[], (store: Store, open: readonly Alert[]) => Condition[]][] = [
  [['paused'], longPauses],
  [['config'], configNews],
  [
    ['budget', 'capped', 'guessed-price', 'used-key'],
    (store, open) =>
      moneyNews(store, {
        ...noAlerts(store.features.alertKinds),
        alerts: new Map(open.map((alert) => [alert.id, alert])),
      }),
  ],
];

/** The open alerts, in the words of now, without those whose cause has gone. */
export function currentAlerts(store: Store, { alerts, troubles, jobs }: Status): Alert[] {
  const looks = LOOKS.filter(([kinds]) => alerts.some(({ kind }) => kinds.includes(kind)));
  const found = [...troubles, ...looks.flatMap(([, look]) => look(store, alerts))];
  const messages = new Map(found.map((condition) => [alertId(condition), condition.message]));
  const well = new Set(jobs.filter((job) => !isUnwell(job)).map(keyOfJob));
  const wasLookedFor = ({ kind, subject }: Alert): boolean =>
    looks.some(([kinds]) => kinds.includes(kind)) || (JOB_KINDS.includes(kind) && well.has(subject));
  return alerts
    .filter((alert) => messages.has(alert.id) || !wasLookedFor(alert))
    .map((alert) => ({ ...alert, message: messages.get(alert.id) ?? alert.message }));
}
