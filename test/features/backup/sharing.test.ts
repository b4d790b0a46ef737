import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MB } from '../../../src/base/files.ts';
import { archiveOldLines } from '../../../src/features/proofs/archive.ts';
import { backedUp, backUp, bringBack, filesUnder, git, withRemote } from '../../support/backups.ts';
import { flaws, RUNS } from '../../support/ledgers.ts';

const text = (bytes) => randomBytes(bytes / 2).toString('hex');
const addRuns = (box, megabytes) =>
  box.seed(
    'a',
    Array.from({ length: 64 * megabytes }, () => ({ padding: text(1 << 14) })),
  );

function roomTaken(folder) {
  const stats = filesUnder(folder).map((file) => fs.statSync(`${folder}/${file}`));
  return [...new Map(stats.map(({ ino, size }) => [ino, size])).values()].reduce((sum, size) => sum + size, 0);
}

test('a backup adds only what is new, also of a growing ledger, and each is whole without the others', async () => {
  const box = withRemote({
    'loopkeeper.yaml': 'backup: { dir: ../backups, git: ../remote.git }',
    'memory/a.md': text(MB),
    'memory/events.jsonl': text(5 * MB),
  });
  await addRuns(box, 4);
  const inGit = () =>
    git(box, 'cat-file', '--batch-all-objects', '--batch-check=%(objectsize)')
      .split('\n')
      .reduce((sum, size) => sum + Number(size), 0);
  const sizes = () => [roomTaken(box.at('../backups')), inGit()];
  const first = await backUp(box);
  const before = sizes();

  await box.seed('a', [1, 2]);
  box.append('memory/events.jsonl', 'More.\n');
  fs.renameSync(box.at('memory/a.md'), box.at('memory/b.md'));
  const second = await backUp(box);
  // The ledger's own file now starts in the middle of a part.
  await archiveOldLines(await box.store(), box.at(RUNS), {
    before: Date.parse(box.ledger('runs')[0].ts) + 1,
    archiveBytes: 2.1e6,
  });
  await backUp(box);
  const archived = roomTaken(box.at('state/archive'));
  for (const [i, size] of sizes().entries()) expect(size - before[i] - archived).toBeLessThan(MB);

  for (const folder of [first, second]) box.remove(folder);
  for (const [from, home] of [
    ['../backups', '../near'],
    ['../remote.git', '../far'],
  ]) {
    await bringBack(box, from, { home });
    expect([
      await flaws(box.at(home)),
      box.read(`${home}/memory/events.jsonl`) === box.read('memory/events.jsonl'),
    ]).toEqual([[], true]);
  }
});

test('a part that is missing or has rotted is named, and is not carried into the next backup', async () => {
  const { box } = await backedUp();
  await addRuns(box, 1);
  const folder = await backUp(box);
  const part = `${folder}/${RUNS}/0000001`;
  box.write(part, box.read(part).replace('a', 'b'));
  await expect(bringBack(box, folder)).rejects.toThrow('runs.jsonl is not as it was');
  await bringBack(box, await backUp(box));
  expect(await flaws(box.at('../new'))).toEqual([]);
  box.remove(part);
  await expect(bringBack(box, folder)).rejects.toThrow('runs.jsonl/0000001 is missing');
});

test('neither the workspace nor a restore shares a file with a backup', async () => {
  const { box, folder } = await backedUp();
  await bringBack(box, folder);
  for (const home of ['.', '../new']) box.append(`${home}/memory/a.md`, 'More.\n');
  expect(box.read(`${folder}/memory/a.md`)).toBe('One.\n');
});

test('a disk without hard links gets whole copies', async () => {
  const { box } = await backedUp();
  const link = vi.spyOn(fs, 'linkSync').mockImplementation(() => {
    throw Object.assign(new Error('operation not permitted'), { code: 'EPERM' });
  });
  onTestFinished(() => link.mockRestore());
  expect(box.read(`${await backUp(box)}/memory/a.md`)).toBe('One.\n');
});
