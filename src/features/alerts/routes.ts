import { iso } from '../../base/clock.ts';
import { openAlertBook } from '../../core/alerts/book.ts';
import { acknowledge, pick, snooze, unsilence } from '../../core/alerts/silence.ts';
import { alertJson, dueNotices, openAlerts } from '../../core/alerts/state.ts';
import type { Store } from '../../core/workspace/store.ts';
import { isLockedOut } from '../../kit/api/failure.ts';
import { found } from '../../kit/api/named.ts';
import { listed, paged, paging, resultPage } from '../../kit/api/paging.ts';
import type { Visit } from '../../kit/api/route.ts';
import { route } from '../../kit/api/route.ts';
import * as shape from '../../kit/api/shapes.ts';
import { list, number, orNull, text } from '../../kit/api/shapes.ts';
import * as is from '../../kit/fields.ts';
import { maybe } from '../../kit/fields.ts';

/** Alerts need neither the config nor the index, and matter most when those are broken. Only the lock is waited for. */
const toAnswer = ({ write, regardless }: Visit): Promise<Store> =>
  write().catch((error) => (isLockedOut(error) ? Promise.reject(error) : regardless()));

export const ALERT_ROUTES = [
  route('GET /alerts', {
    summary: 'List the open alerts',
    input: paged,
    gives: { ...shape.pageShape('alerts', shape.alert), undelivered: number, deliveryError: orNull(text) },
    async answer({ regardless, input }) {
      const workspace = await regardless();
      const { state } = await openAlertBook({ ...workspace, dryRun: true });
      return {
        ...listed('alerts', resultPage(openAlerts(state), paging(input)), alertJson),
        undelivered: dueNotices(state, workspace.now()).length,
        deliveryError: state.deliveryError ?? null,
      };
    },
  }),
  route('POST /alerts/{which}/acknowledge', {
    summary: 'Stop the reminders of an alert, of those of a job, or of "all"',
    gives: { acknowledged: list(text) },
    async answer({ params, ...visit }) {
      const book = await openAlertBook(await toAnswer(visit));
      return { acknowledged: found(() => acknowledge(book, params.which)).map(({ id }) => id) };
    },
  }),
  route('POST /alerts/{which}/snooze', {
    summary: 'Hear nothing for a while of an alert, of those of a job, or of "all"',
    input: { for: maybe('how long, such as 30m or 2d (default: 4h)', is.line(40)) },
    gives: { snoozed: list(text), until: text },
    async answer({ params, input, ...visit }) {
      const workspace = await toAnswer(visit);
      const book = await openAlertBook(workspace);
      found(() => pick(book, params.which));
      const { alerts, until } = snooze(book, params.which, input.for ?? '4h', workspace.now());
      return { snoozed: alerts.map(({ id }) => id), until: iso(until) };
    },
  }),
  route('POST /alerts/{which}/unsilence', {
    summary: 'Take back the acknowledgement and the snooze of an alert, of those of a job, or of "all"',
    gives: { unsilenced: list(text) },
    async answer({ params, ...visit }) {
      const workspace = await toAnswer(visit);
      const book = await openAlertBook(workspace);
      return { unsilenced: found(() => unsilence(book, params.which, workspace.now())).map(({ id }) => id) };
    },
  }),
];
