// made-by-0.2.0.tar.gz holds two backups that release 0.2.0 made of one workspace, in backups/ and in remote.git/. That
// release masked two of its files, and signed a stray copy of its run ledger. The archive is never made again.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { latestCheckpoint } from '../../../src/features/proofs/checkpoints.ts';
import { checkGrowth } from '../../../src/features/proofs/proof.ts';
import { proveGrowth } from '../../../src/features/proofs/prove.ts';
import { backUp, backups, bringBack, git } from '../../support/backups.ts';
import { features } from '../../support/features.ts';
import { flaws } from '../../support/ledgers.ts';
import { sandbox } from '../../support/sandbox.ts';

const now = () => Math.max(Date.now(), Date.parse('2026-12-30'));

function unpacked() {
  const box = sandbox();
  execFileSync('tar', ['--no-same-owner', '-xzf', `${import.meta.dirname}/made-by-0.2.0.tar.gz`, '-C', box.root]);
  return box;
}

test.each(['../backups', '../remote.git'])('a backup of 0.2.0 in %s restores whole', async (from) => {
  const box = unpacked();
  const newest = `../backups/${backups(box).at(-1)}`;
  const { code, json } = await box.run(`loopkeeper restore ${from} --json`);
  expect([code, json.masked.map(({ path }) => path)]).toEqual([0, ['loopkeeper.yaml', 'memory/key.md']]);
  const { files } = JSON.parse(box.read(`${newest}/backup.json`));
  // The run ledger also gets the end of the backup's own run.
  const differing = files.filter(
    ({ path, bytes }) =>
      !fs
        .readFileSync(box.at(path))
        .subarray(0, bytes)
        .equals(fs.readFileSync(box.at(`${newest}/${path}`))),
  );
  expect([files.length, differing, box.read('memory/b.md')]).toEqual([13, [], 'Later.\n']);

  box.remove('state/runs.copy.jsonl');
  expect([await flaws(box.home), (await box.run('loopkeeper status --json')).json.pauses.length]).toEqual([[], 1]);
});

test('its branch is carried on, and its earlier commits still restore', async () => {
  const box = unpacked();
  await bringBack(box, '../remote.git', { home: '.' });
  const first = git(box, 'rev-parse', 'loopkeeper-backup^');
  box.write('loopkeeper.yaml', 'backup: { git: ../remote.git }');
  await backUp(box, { now });
  expect(git(box, 'rev-parse', 'loopkeeper-backup~2')).toBe(first);
  await bringBack(box, '../remote.git', { commit: first });
  expect([box.read('../new/memory/a.md'), box.exists('../new/memory/b.md')]).toEqual(['One.\n', false]);
});

test.each([
  ['that made them', 1, 0],
  ['that was copied later', -1, 2],
])('in a folder, the workspace %s takes them for what they are', async (_which, sign, left) => {
  const box = unpacked();
  const old = backups(box);
  await bringBack(box, `../backups/${old[1]}`, { home: '.' });
  const madeAt = new Date(Date.now() + sign * 60_000);
  for (const name of old) fs.utimesSync(box.at(`../backups/${name}/backup.json`), madeAt, madeAt);
  box.write('loopkeeper.yaml', 'backup: { dir: ../backups, keep: 2 }');
  for (let i = 0; i < 2; i += 1) await backUp(box, { now });
  expect(backups(box).filter((name) => old.includes(name))).toHaveLength(left);
});

test('a stray file that it signed stops no later seal or proof', async () => {
  const box = unpacked();
  await bringBack(box, '../backups', { home: '.' });
  box.remove('state/runs.copy.jsonl');
  const store = await box.store();
  const proof = proveGrowth(store, latestCheckpoint(store));
  expect([checkGrowth({ features }, proof), proof.checkpoint.ledgers.map(({ file }) => file)]).toEqual([
    undefined,
    ['runs.jsonl'],
  ]);
});
