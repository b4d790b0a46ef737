import { expect, test } from 'vitest';
import { openAlertBook } from '../../../src/core/alerts/book.ts';
import { acknowledge } from '../../../src/core/alerts/silence.ts';
import { alertId, openAlerts } from '../../../src/core/alerts/state.ts';
import { MOST_LETTER_CHARACTERS, tell, wasTold } from '../../../src/core/alerts/tell.ts';
import { watchdog } from '../../../src/features/freshness-watchdog/watchdog.ts';
import { mail, watched } from '../../support/watching.ts';

const report = (subject, message = 'All quiet.') => ({ kind: 'report', subject, name: 'digest', message });

test('a letter arrives whole and once, without its secrets, and closes by itself', async () => {
  const box = await watched({});
  box.write('.env', 'TOKEN=hunter2hunter2hunter2');
  const store = await box.store();
  const lines = Array.from({ length: 60 }, (_, i) => `  line ${i} ${'x'.repeat(60)}`).join('\n');
  const letter = report('run-1', `Report\n${lines}\n\x1b[2Jhunter2hunter2hunter2`);
  expect(await wasTold(store, 'report', 'run-1')).toBe(false);
  expect([(await tell(store, letter)).sent, (await tell(store, letter)).sent]).toEqual([1, 0]);
  expect(mail(box)).toEqual([expect.stringContaining(`: digest (report)\nReport\n${lines}\n`)]);
  expect(mail(box)[0] + box.read('state/alerts.jsonl')).not.toMatch(/hunter2|\[2J/);
  expect(await wasTold(store, 'report', 'run-1')).toBe(true);
  expect((await box.run('loopkeeper alerts --json')).json.alerts).toEqual([]);
});

test('letters that could not be delivered outlast the ticks, and then go in order', async () => {
  const box = await watched({});
  const store = await box.store();
  box.write('down', '');
  for (const n of [1, 2, 3]) expect(await tell(store, report(`run-${n}`, `Number ${n}`))).toMatchObject({ pending: n });
  await watchdog(store);
  box.remove('down');
  expect([(await watchdog(store)).delivery.sent, (await watchdog(store)).delivery.sent]).toEqual([3, 0]);
  expect(mail(box).map((text) => text.split('\n')[1])).toEqual(['Number 1', 'Number 2', 'Number 3']);
});

test('a letter that the route refuses keeps no other waiting', async () => {
  const box = await watched({}, {}, { notify: { command: 'grep Fine >> mail' } });
  const store = await box.store();
  await tell(store, report('a', 'Refused'));
  expect(await tell(store, report('b', 'Fine'))).toMatchObject({ sent: 1, pending: 1 });
});

test('a letter that has not been sent is acknowledged only by its id', async () => {
  const box = await watched({});
  const store = await box.store();
  box.write('down', '');
  await tell(store, report('a'));
  const book = await openAlertBook(store);
  expect(acknowledge(book, 'all')).toEqual([]);
  expect(() => acknowledge(book, 'digest')).toThrow('give its id');
  acknowledge(book, alertId(report('a')));
  expect(openAlerts(book.state)).toEqual([]);
});

test('an overlong letter says what was left out, and a dry run records nothing', async () => {
  const box = await watched({});
  const store = await box.store({ dryRun: true });
  const before = box.snapshot();
  const { text } = await tell(store, report('a', 'x '.repeat(MOST_LETTER_CHARACTERS / 2 + 3)));
  expect([text.split('\n').at(-1), box.snapshot()]).toEqual(['… and 5 more characters.', before]);
});
