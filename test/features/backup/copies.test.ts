import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DAY } from '../../../src/base/clock.ts';
import { backedUp, backUp, backups, bringBack, upkeep, withRemote } from '../../support/backups.ts';
import { alter } from '../../support/ledgers.ts';

const copy = (box) => fs.cpSync(box.home, box.at('../copy'), { recursive: true, preserveTimestamps: true });
const inDays = (days) => () => Date.now() + days * DAY;

/** Gives the names of the last two, which are as many as are kept. */
async function backUpOften(box, home, now) {
  const made = [];
  for (let i = 0; i < 3; i += 1) made.push(path.basename(await backUp(box, { home, now })));
  return made.slice(1);
}

test('a copy and its original each rotate their own backups, and a restore gives each its own', async () => {
  const { box, folder } = await backedUp();
  copy(box);
  box.write('memory/real.md', 'Real.');
  const own = [folder, await backUp(box)].map((each) => path.basename(each));
  const copied = await backUpOften(box, 'copy', inDays(0));
  expect(backups(box)).toEqual([...own, ...copied]);

  await expect(bringBack(box, '../backups')).rejects.toThrow(`${own[1]} (of ${box.home} on`);
  expect((await bringBack(box, '../backups', { home: '.', force: true, dryRun: true })).from).toContain(own[1]);
  const later = await backUpOften(box, 'work', inDays(40));
  expect(backups(box)).toEqual([...copied, ...later]);
  const latest = await backUpOften(box, 'copy', inDays(80));
  expect(backups(box)).toEqual([...later, ...latest]);
});

test('a workspace that is moved owns its backups, and a copy of it still does not', async () => {
  const { box } = await backedUp();
  await backUp(box);
  const own = backups(box);
  copy(box);
  fs.renameSync(box.home, box.at('../moved'));
  const copied = await backUpOften(box, 'copy');
  expect(backups(box)).toEqual([...own, ...copied]);
  const moved = await backUpOften(box, 'moved');
  expect(backups(box)).toEqual([...copied, ...moved]);
});

test('a workspace that is restored in its place owns its backups', async () => {
  const { box, folder } = await backedUp();
  box.remove('.');
  await bringBack(box, folder, { home: box.home });
  expect(await backUpOften(box, 'work')).toEqual(backups(box));
});

test.each([
  ['another disk', (box) => box.remove('.')],
  [
    'another machine',
    () => {
      const name = vi.spyOn(os, 'hostname').mockReturnValue('elsewhere');
      onTestFinished(() => name.mockRestore());
    },
  ],
])('on %s, it takes over the old backups after a month, but for the last', async (_where, leave) => {
  const { box } = await backedUp();
  await backUp(box);
  const old = backups(box);
  copy(box);
  leave(box);
  const first = await backUpOften(box, 'copy');
  expect([backups(box), (await bringBack(box, '../backups')).from]).toEqual([
    [...old, ...first],
    expect.stringContaining(first[1]),
  ]);
  const later = await backUpOften(box, 'copy', inDays(31));
  expect(backups(box)).toEqual([old[1], ...later]);
});

test("a copy does not take over the original's branch, and a moved workspace goes on with it", async () => {
  const box = withRemote();
  await backUp(box);
  copy(box);
  expect((await upkeep(box, { home: 'copy' })).faults).toEqual([expect.stringContaining('this workspace is a copy')]);
  fs.renameSync(box.home, box.at('../moved'));
  expect(await backUp(box, { home: 'moved' })).toContain('commit');
});

test('a copy that reaches the branch first does not keep the original from it', async () => {
  const box = withRemote();
  await box.seed('a', [1]);
  copy(box);
  await backUp(box, { home: 'copy' });
  expect(await backUp(box)).toContain('commit');
});

test("a repair of the ledger's first line does not make it another workspace", async () => {
  const box = withRemote({ 'loopkeeper.yaml': 'backup: { dir: ../backups, keep: 2, git: ../remote.git }' });
  await box.seed('a', [1]);
  await backUp(box);
  alter(box, (lines) => ['Not a line.', ...lines.slice(1)]);
  await box.run('loopkeeper repair');
  expect(await backUpOften(box, 'work')).toEqual(backups(box));
});
