import fs from 'node:fs';
import { expect, test } from 'vitest';
import { repair } from '../../src/loops/workspace-upkeep/repair.ts';
import { sha256 } from '../../src/store/ledger.ts';
import { archiveOldLines } from '../../src/store/ledger-archive.ts';
import { runLedger } from '../../src/store/ledgers/runs.ts';
import { seal } from '../../src/store/proofs/seal.ts';
import { alter, flaws, HARMS, RUNS, rechained } from '../support/ledgers.ts';
import { sandbox } from '../support/sandbox.ts';

async function sealed() {
  const box = sandbox();
  await box.seed('a', [1, 2, 3, 4, 5]);
  const store = await box.store();
  return { box, store, checkpoint: seal(store) };
}

test.each(HARMS)(
  '%s is repaired, with its evidence and a record, and a kept checkpoint still tells',
  async (name, harm, line) => {
    const { box, store, checkpoint } = await sealed();
    alter(box, harm);
    const damaged = box.read(RUNS);
    const { keptIn } = await repair(store, 'a test');
    expect(box.read(`${keptIn}/runs.jsonl`)).toBe(damaged);
    expect(box.ledger('repairs')).toMatchObject([
      {
        type: 'ledger.repaired',
        ledger: 'runs.jsonl',
        line,
        dropped: 0,
        why: 'a test',
        kept: { 'runs.jsonl': sha256(damaged) },
      },
    ]);
    // This store's index is from before the repair.
    store.append(runLedger, { type: 'run.claimed', job: 'a', run: 'next' });
    expect(seal(store), name).toMatchObject({ number: 3, repairs: 1, signer: checkpoint.signer });
    expect(await flaws(box.home)).toEqual([]);
    expect(await flaws(box.home, [checkpoint])).toHaveLength(1);
    expect(await repair(store)).toEqual({ repaired: [], keptIn: null, checkpoint: null });
  },
);

test('a line that stops every start is dropped, and jobs run again', async () => {
  const { box } = await sealed();
  alter(box, (lines) => lines.with(2, '\0\0\0oops'));
  expect(await box.run('loop-run b -- true')).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('loopkeeper repair'),
  });
  const before = box.snapshot();
  const planned = await repair(await box.store({ dryRun: true }));
  expect(box.snapshot()).toEqual(before);
  expect(planned.repaired).toMatchObject([{ line: 3, unchanged: 2, rechained: 2, dropped: 1 }]);
  expect((await box.run('loopkeeper repair --json')).json.repaired).toEqual(planned.repaired);
  expect(await box.run('loop-run b -- true')).toMatchObject({ code: 0, stderr: '' });
  expect(await box.run('loopkeeper verify')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('runs.jsonl was repaired at line 3'),
  });
});

test('so is one on a sound chain that lacks what its type needs', async () => {
  const { box, store } = await sealed();
  alter(box, (lines) => rechained([...lines, '{"v":1,"ts":"2026-01-01T00:00:00Z","type":"run.finished"}']));
  expect((await repair(store)).repaired).toMatchObject([{ line: 6, unchanged: 5, dropped: 1 }]);
});

test('a corrupt archive costs only its own lines', async () => {
  const { box, store } = await sealed();
  const [first, second] = await archiveOldLines(store, box.at(RUNS), { before: Infinity, archiveBytes: 300 });
  fs.truncateSync(second.file, 30);
  const { repaired, keptIn } = await repair(store);
  expect(repaired).toMatchObject([{ unchanged: first.last, rechained: 3, dropped: 1 }]);
  expect(fs.readdirSync(`${keptIn}/archive/runs`)).toHaveLength(4);
  expect([box.finished('a').length, await flaws(box.home)]).toEqual([4, []]);
});

test('archives are kept when damage to the first line after them hides them from readers', async () => {
  const { box, store } = await sealed();
  await archiveOldLines(store, box.at(RUNS), { before: Infinity, archiveBytes: 300 });
  alter(box, ([line]) => [line.replace('"seq":5', '"seq":1')]);
  await repair(store);
  expect(box.finished('a')).toHaveLength(5);
});

test("the checkpoints' ledger and the repairs' own can be repaired", async () => {
  const { box, store } = await sealed();
  box.append('state/checkpoints.jsonl', 'oops\n');
  await repair(store);
  box.append('state/repairs.jsonl', 'oops\n');
  expect((await repair(store)).checkpoint).toMatchObject({ number: 3, repairs: 2 });
  expect([box.ledger('repairs').map(({ ledger }) => ledger), await flaws(box.home)]).toEqual([
    ['checkpoints.jsonl', 'repairs.jsonl'],
    [],
  ]);
});

test('a job may not repair, and the lines of a newer release are not damage', async () => {
  const { box, store } = await sealed();
  box.append(RUNS, '{"v":2}\n');
  await expect(repair({ ...store, env: { LOOPKEEPER_RUN_ID: 'x' } })).rejects.toThrow('only the operator');
  await expect(repair(store)).rejects.toThrow('needs a newer loopkeeper');
  expect(box.exists('state/repairs')).toBe(false);
});
