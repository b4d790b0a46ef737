import fs from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { tell, wasTold } from '../../../src/core/alerts/tell.ts';
import { runLedger } from '../../../src/core/runs/ledger.ts';
import { archiveOldLines } from '../../../src/features/proofs/archive.ts';
import { checkProof } from '../../../src/features/proofs/proof.ts';
import { prove } from '../../../src/features/proofs/prove.ts';
import { seal } from '../../../src/features/proofs/seal.ts';
import { archivesOnDisk } from '../../../src/ledger/file.ts';
import { flaws, RUNS } from '../../support/ledgers.ts';
import { sandbox } from '../../support/sandbox.ts';

const archive = (store, box, options = {}, file = RUNS) =>
  archiveOldLines(store, box.at(file), { before: Infinity, archiveBytes: 2000, ...options });
const claim = (store, run) => store.append(runLedger, { type: 'run.claimed', job: 'b', run });
const runsIn = (store) => store.all('SELECT * FROM runs ORDER BY id');

async function withHistory() {
  const box = sandbox();
  await box.seed('a', Array(40).fill(1));
  return { box, store: await box.store(), original: box.read(RUNS) };
}

test('archived lines are still there for zgrep, verify, a proof, a seal and a new index', async () => {
  const { box, store, original } = await withHistory();
  const [checkpoint, runs, { run }] = [seal(store), runsIn(store), box.ledger('runs')[0]];
  fs.chmodSync(box.at(RUNS), 0o640);
  const made = await archive(store, box);
  expect(made.length).toBeGreaterThan(3);
  expect(box.ledger('runs')[0].seq).toBe(made.at(-1).last + 1);
  expect([box.at(RUNS), made[0].file].map((file) => fs.statSync(file).mode & 0o777)).toEqual([0o640, 0o640]);
  expect((await box.shell(`zgrep -h . state/archive/runs/*.gz ${RUNS}`)).stdout).toBe(original);
  expect(await flaws(box.home, [checkpoint])).toEqual([]);
  expect(checkProof(prove(store, run))).toBeUndefined();

  store.close();
  for (const cache of ['loop.db', 'trees.cache']) box.remove(`state/${cache}`);
  expect(runsIn(store)).toEqual(runs);
  claim(store, 'next');
  expect(seal(store).ledgers).toMatchObject([{ lines: 41 }]);
  expect([await flaws(box.home), box.warnings]).toEqual([[], []]);
});

test('only full archives of old lines are made, and none in a dry run', async () => {
  const { box, store } = await withHistory();
  const before = Date.now() + 1000;
  const later = await box.store({ now: () => before });
  for (let i = 0; i < 30; i += 1) claim(later, `new-${i}`);
  const untouched = box.snapshot();
  expect(await archive(store, box, { archiveBytes: 1 << 20 })).toEqual([]);
  const planned = await archive(await box.store({ dryRun: true }), box, { before });
  expect(box.snapshot()).toEqual(untouched);
  expect(await archive(store, box, { before })).toEqual(planned);
  expect(planned.at(-1).last).toSatisfy((last) => last > 30 && last <= 40);
  expect(await archive(store, box, { before })).toEqual([]);
});

test('an index and a seal that were left behind catch up through the archives', async () => {
  const { box, store } = await withHistory();
  seal(store);
  store.close();
  const oldIndex = fs.readFileSync(box.at('state/loop.db'));
  await box.seed('b', Array(40).fill(1));
  await archive(store, box);
  store.close();
  box.write('state/loop.db', oldIndex);
  expect([runsIn(store).length, seal(store).ledgers[0].lines, box.warnings]).toEqual([80, 80, []]);
});

test('a move that stopped before its commit changes nothing, and the next clears it away', async () => {
  const { box, store, original } = await withHistory();
  await archive(store, box, { archiveBytes: 900, signal: AbortSignal.abort() });
  expect([archivesOnDisk(box.at(RUNS)).length, box.read(RUNS), await flaws(box.home)]).toEqual([1, original, []]);
  expect(await archive(store, box)).toEqual(archivesOnDisk(box.at(RUNS)));
  expect(await flaws(box.home)).toEqual([]);
});

test('archives are not cleared away when an older, shorter copy of the ledger is put back', async () => {
  const { box, store, original } = await withHistory();
  const made = await archive(store, box);
  box.write(RUNS, original.slice(0, original.indexOf('\n', 4000) + 1));
  await expect(archive(store, box)).rejects.toThrow('has lines that');
  expect(archivesOnDisk(box.at(RUNS))).toEqual(made);
});

test('nothing that other processes append meanwhile is lost', async () => {
  const { box, store } = await withHistory();
  let writing = true;
  const writers = Promise.all(
    [1, 2, 3].map(() => box.shell('for i in 1 2 3; do schedule-gate c --claim --quiet; done')),
  ).finally(() => {
    writing = false;
  });
  let own = 0;
  for (; writing; own += 2) {
    const moving = archive(store, box, { archiveBytes: 300 });
    claim(store, `during-${own}`);
    await moving;
    claim(store, `after-${own}`);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  expect((await writers).map(({ stderr }) => stderr)).toEqual(['', '', '']);
  expect([seal(store).ledgers[0].lines, await flaws(box.home)]).toEqual([40 + 9 + own, []]);
});

test('a torn line after the archives is set aside, in the alert ledger too', async () => {
  const { box, store } = await withHistory();
  const say = (subject) => tell(store, { kind: 'notice', subject, name: subject, message: 'Text.' });
  for (const subject of 'abc') await say(subject);
  for (const file of [RUNS, 'state/alerts.jsonl']) {
    expect(await archive(store, box, { archiveBytes: 400 }, file)).not.toEqual([]);
    box.append(file, '{"v":1,"se');
  }
  claim(store, 'next');
  await say('d');
  expect(['runs', 'alerts'].map((name) => box.read(`state/${name}.jsonl.torn`))).toEqual(Array(2).fill('{"v":1,"se\n'));
  expect([await wasTold(store, 'notice', 'a'), await flaws(box.home)]).toEqual([true, []]);
});

test.each([
  [
    'edited',
    (file) => fs.writeFileSync(file, gzipSync(String(gunzipSync(fs.readFileSync(file))).replace('"a"', '"zz"'))),
    1,
  ],
  ['corrupt', (file) => fs.truncateSync(file, 50), 0],
  ['deleted', (file) => fs.rmSync(file), 0],
])('an archive that is %s is caught at its line, and no more is archived', async (_name, harm, offset) => {
  const { box, store } = await withHistory();
  const [, second] = await archive(store, box);
  await box.seed('b', Array(20).fill(1));
  harm(second.file);
  expect(await flaws(box.home)).toEqual([`runs.jsonl:${second.first + offset}`]);
  await expect(archive(store, box)).rejects.toThrow('Nothing of it was archived');
});
