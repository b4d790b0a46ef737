import fs from 'node:fs';
import { expect, test } from 'vitest';
import { DAY, iso } from '../../../src/base/clock.ts';
import { openAlertBook } from '../../../src/core/alerts/book.ts';
import { alertId, dueNotices, openAlerts } from '../../../src/core/alerts/state.ts';
import { wasTold } from '../../../src/core/alerts/tell.ts';
import { at, watched } from '../../support/watching.ts';

const NOW = at('02T09:00');

function raised(kind, subject, daysAgo, ...later) {
  const [id, ts] = [alertId({ kind, subject }), iso(NOW - daysAgo * DAY)];
  const sent = { type: 'alert.sent', route: 'stderr', alerts: { [id]: 'new' } };
  const events = later.map((type) => (type === 'sent' ? sent : { type: `alert.${type}`, id, name: subject }));
  return [{ type: 'alert.raised', id, kind, subject, name: subject, message: 'Text.' }, ...events].map((event) => ({
    ts,
    ...event,
  }));
}

/** Some old alerts that still matter, under a report a day. */
async function history(days) {
  const box = await watched({});
  const store = await box.store({ now: () => NOW });
  const book = await openAlertBook(store);
  book.update(() => [
    ...raised('failing', 'open', 900, 'sent'),
    ...raised('failing', 'missed', 900, 'resolved'),
    ...raised('overdue', 'recovered', 900, 'sent', 'resolved'),
    ...raised('approval', 'held', 900, 'held', 'resolved'),
    ...Array.from({ length: days }, (_, i) => raised('report', `day-${days - i}`, days - i, 'sent')).flat(),
  ]);
  book.update(() => []);
  return { box, store };
}

async function standing(store) {
  const { state, damage } = await openAlertBook(store);
  const held = [...state.alerts.values()].filter((alert) => alert.held);
  return { open: openAlerts(state), due: dueNotices(state, NOW), held, damage };
}

test('the cache does not grow with history, and changes no answer', async () => {
  const [short, long] = [await history(200), await history(800)];
  const size = ({ box }) => fs.statSync(box.at('state/alerts.cache')).size;
  expect(size(long)).toBeLessThan(size(short) + 20);
  const cached = await standing(long.store);
  expect([cached.due.map(({ purpose }) => purpose), cached.held.length]).toEqual([
    ['reminder', 'missed', 'recovery'],
    1,
  ]);
  expect([await wasTold(long.store, 'report', 'day-800'), await wasTold(long.store, 'report', 'day-801')]).toEqual([
    true,
    false,
  ]);
  long.box.write('state/alerts.cache', long.box.read('state/alerts.cache').replaceAll('failing', 'stuck'));
  expect(await standing(long.store)).toEqual(cached);
});

test('lines before the cache are not read again, unless the ledger is no longer the one that it was made from', async () => {
  const { box, store } = await history(200);
  const ledger = box.read('state/alerts.jsonl');
  box.write('state/alerts.jsonl', `x${ledger.slice(1)}`);
  expect([(await standing(store)).damage, (await box.run('loopkeeper verify')).code]).toEqual([undefined, 1]);
  box.write('state/alerts.jsonl', `x${ledger}`);
  expect((await standing(store)).damage).toContain('alerts.jsonl:1');
  box.remove('state/alerts.jsonl');
  expect((await standing(store)).open).toEqual([]);
});
