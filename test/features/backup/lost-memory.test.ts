import fs from 'node:fs';
import { expect, test } from 'vitest';
import { DAY } from '../../../src/base/clock.ts';
import {
  alertsOf,
  backedUp,
  backUp,
  backups,
  bringBack,
  TO_FOLDER,
  upkeep,
  withRemote,
} from '../../support/backups.ts';

const names = Array.from({ length: 10 }, (_, i) => `memory/n${i}.md`);
const NOTES = Object.fromEntries(names.map((name) => [name, `A line of ${name}.\n`.repeat(20)]));

async function backUpOften(box) {
  for (let i = 0; i < 3; i += 1) await backUp(box);
}

test.each([
  ['deleted', (box) => box.remove('memory')],
  ['emptied', (box) => names.map((name) => box.write(name, ''))],
  ['cut short', (box) => names.map((name) => box.write(name, 'A line.'))],
  ['replaced by something larger', (box) => [box.remove('memory'), box.write('memory/new.md', 'x'.repeat(1e5))]],
])('when memory is %s, the last backup that holds it stays, and there is one alert', async (_how, harm) => {
  const { box } = await backedUp(NOTES);
  const last = await backUp(box);
  harm(box);
  await backUpOften(box);
  expect([box.read(`${last}/memory/n1.md`), backups(box).length]).toEqual([NOTES['memory/n1.md'], 3]);
  expect(alertsOf(box)).toEqual([expect.stringContaining(last)]);
  expect((await bringBack(box, '../backups')).lostMemoryIn).toEqual([last]);
});

test.each([
  [
    'moved',
    (box) => [
      fs.renameSync(box.at('memory'), box.at('x')),
      box.write('memory/b.md', 'x'),
      fs.renameSync(box.at('x'), box.at('memory/old')),
    ],
  ],
  ['tidied', (box) => names.slice(7).map(box.remove)],
  ['rid of our own digests', (box) => box.remove('memory/dream-digest-2999-01-01.md')],
])('memory that is only %s is no loss', async (_how, change) => {
  const { box } = await backedUp({ ...NOTES, 'memory/dream-digest-2999-01-01.md': 'x'.repeat(1e5) });
  change(box);
  await backUpOften(box);
  expect([backups(box).length, alertsOf(box)]).toEqual([2, []]);
});

test('when memory goes in steps, the fullest backup stays too', async () => {
  const { box, folder } = await backedUp(NOTES);
  names.slice(6).map(box.remove);
  const last = await backUp(box);
  box.remove('memory');
  await backUpOften(box);
  expect([(await upkeep(box)).backup.kept, alertsOf(box).length]).toEqual([[folder, last], 1]);
});

test.each([
  ['a folder', 'backup: { dir: ../backups, keep: 1 }'],
  ['a git remote', 'backup: { git: ../remote.git }'],
  ['both', 'backup: { dir: ../backups, keep: 1, git: ../remote.git }'],
])("the alert's command brings memory back from %s, and nothing is kept after that", async (_name, config) => {
  const box = withRemote({ ...NOTES, 'loopkeeper.yaml': `${config}\nnotify: { command: cat >> ../told }` });
  await backUp(box);
  box.remove('memory');
  await backUp(box);
  await backUp(box);
  const commands = box.read('../told').match(/loopkeeper restore .*/g);
  expect([commands.length, (await box.shell(commands[0], { env: { TMPDIR: box.root } })).code]).toEqual([1, 0]);
  expect([names.map(box.read), (await upkeep(box)).backup.kept]).toEqual([Object.values(NOTES), []]);
});

test('deleting the kept backup accepts the loss', async () => {
  const { box } = await backedUp({ ...NOTES, 'loopkeeper.yaml': 'backup: { dir: ../backups, keep: 3 }' });
  const last = await backUp(box);
  box.remove('memory');
  await backUp(box);
  box.remove(last);
  await backUpOften(box);
  expect([backups(box).length, alertsOf(box).length]).toEqual([3, 1]);
});

test('a configured memory folder that has gone is told at once', async () => {
  const { box } = await backedUp({ 'loopkeeper.yaml': `${TO_FOLDER}memory: ../disk`, '../disk/a.md': 'x' });
  box.remove('../disk');
  for (let i = 0; i < 2; i += 1) await upkeep(box);
  expect(alertsOf(box)).toEqual([expect.stringContaining('disk is missing')]);
});

test('a clock that is put back does not lose the kept backup', async () => {
  const { box, folder } = await backedUp(NOTES);
  box.remove('memory');
  for (const days of [9, 8, 7, 6, 5]) await backUp(box, { now: () => Date.now() + days * DAY });
  expect([box.exists(folder), backups(box).length, alertsOf(box).length]).toEqual([true, 3, 1]);
});
