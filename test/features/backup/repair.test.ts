import fs from 'node:fs';
import { expect, test } from 'vitest';
import { sha256 } from '../../../src/base/text.ts';
import { runLedger } from '../../../src/core/runs/ledger.ts';
import { repair } from '../../../src/features/backup/repair.ts';
import { archiveOldLines } from '../../../src/features/proofs/archive.ts';
import { seal } from '../../../src/features/proofs/seal.ts';
import { alter, flaws, HARMS, RUNS, rechained } from '../../support/ledgers.ts';
import { sandbox } from '../../support/sandbox.ts';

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

test('a line that stops a paid job is dropped, and it runs again', async () => {
  const { box } = await sealed();
  box.write('loopkeeper.yaml', 'budget: { dailyUsd: 2 }\njobs: { b: { billing: api, maxRunUsd: 0.1 } }');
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
  expect(await box.run('loop-run b -- true')).toMatchObject({ code: 0, stderr: expect.not.stringContaining('ledger') });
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

test.each([
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['a byte order mark', (text) => `\ufeff${text}`],
  ['zeros before a line', (text) => text.replace('\n', '\n\0\0\0')],
  ['two lines run together', (text) => text.replace('\n', '')],
  ['a line twice', (text) => text.replace(/.*\n/, '$&$&')],
  ['the whole file twice', (text) => text + text],
])('after %s, the ledger is again what a kept checkpoint signed', async (_name, harm) => {
  const { box, store, checkpoint } = await sealed();
  const original = box.read(RUNS);
  box.write(RUNS, harm(original));
  expect((await repair(store)).repaired).toMatchObject([{ unchanged: 5, rechained: 0, dropped: 0 }]);
  expect([box.read(RUNS), await flaws(box.home, [checkpoint])]).toEqual([original, []]);
});

test('two repairs at once are one repair', async () => {
  const { box, store } = await sealed();
  box.append(RUNS, 'oops\n');
  const both = await Promise.all([repair(store), repair(store)]);
  expect([both.flatMap(({ repaired }) => repaired).length, box.ledger('repairs').length]).toEqual([1, 1]);
});

test('a repair that was killed before its seal is counted by the next', async () => {
  const { box, store } = await sealed();
  const checkpoints = box.read('state/checkpoints.jsonl');
  box.append(RUNS, 'oops\n');
  await repair(store);
  box.write('state/checkpoints.jsonl', checkpoints);
  expect(seal(store)).toMatchObject({ number: 2, repairs: 1 });
});

async function archived(archiveBytes = 300) {
  const { box, store } = await sealed();
  const original = box.read(RUNS);
  const archives = await archiveOldLines(store, box.at(RUNS), { before: Infinity, archiveBytes });
  return { box, store, original, archives };
}

test('an older copy that was put back does not cost the lines in the archives', async () => {
  const { box, store, original } = await archived();
  const lines = original.split(/(?<=\n)/);
  box.write(RUNS, lines[0]);
  await repair(store);
  expect(box.read(RUNS)).toBe(lines.slice(0, 4).join(''));
});

test('archives that repeat the file add no line twice, even beside one that a repair has chained anew', async () => {
  const { box, store, original, archives } = await archived();
  const left = archives.map(({ file }) => [file, fs.readFileSync(file)]);
  box.write(RUNS, `oops\n${original}`);
  await repair(store);
  expect(box.read(RUNS)).toBe(original);

  for (const [file, bytes] of left) fs.writeFileSync(file, bytes);
  alter(box, (lines) => rechained(lines.slice(1)));
  await repair(store);
  expect(box.finished('a')).toHaveLength(4);
});

test('an archive that was cut short keeps the lines that the chain vouches for', async () => {
  const { box, store, archives } = await archived(1200);
  const [{ file, last }] = archives;
  fs.truncateSync(file, fs.statSync(file).size - 8);
  expect(last).toBeGreaterThan(2);
  expect((await repair(store)).repaired).toMatchObject([{ unchanged: last - 1, dropped: 1 }]);
  expect(await flaws(box.home)).toEqual([]);
});

test('an archive that was unpacked is named, and not repaired away', async () => {
  const { box, store, archives } = await archived();
  await box.shell(`gunzip ${archives[1].file}`);
  expect((await box.run('loopkeeper verify')).stderr).toContain('Pack it again with gzip');
  await expect(repair(store)).rejects.toThrow(`${archives[1].file.slice(0, -3)} was unpacked`);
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
