import fs from 'node:fs';
import { expect, test } from 'vitest';
import {
  currentSnapshot,
  recordEquilibrium,
  recordSnapshot,
  snapshotForRun,
  updateThresholds,
} from '../../../src/features/equilibrium/snapshot.ts';
import { exampleSignals } from '../../../src/features/equilibrium/starter.ts';
import { modeOf, scoring } from '../../support/equilibrium.ts';
import { parseConfig } from '../../support/features.ts';
import { decide, note } from '../../support/proposals.ts';
import { binary, ROOT, sandbox } from '../../support/sandbox.ts';

const example = (file) => fs.readFileSync(`${ROOT}/examples/equilibrium/${file}`, 'utf8');

const GATED = `policy: { memory: { default: auto } }
equilibrium:
  dimensions: { sleep: { command: echo 13.7 } }
  gates: { rest: { type: hard, dimension: sleep, kinds: memory } }`;

test('init gives eight dimensions that score at once, the same as the example, and overwrites nothing', async () => {
  const box = sandbox({
    'loopkeeper.yaml': '# mine\n',
    'signals/inbox.json': '{"checked": "2026-03-02", "unread": 10}',
  });
  const at = '--at 2026-03-02T12:00Z';
  expect((await box.run(`loopkeeper equilibrium init ${at} --json`)).json.examples).toHaveLength(5);
  const { dimensions } = (await box.run(`loopkeeper equilibrium ${at} --json`)).json;
  expect(dimensions.map(({ score }) => score)).toEqual([50, 80, null, 100, 79.2, 80, 77.5, null]);
  expect([box.read('loopkeeper.yaml').slice(0, 7), box.read('.gitignore')]).toEqual(['# mine\n', '/signals/\n']);
  expect((await box.run('loopkeeper equilibrium init')).code).toBe(1);

  const declared = (text) => parseConfig(text, 'f').equilibrium.dimensions;
  expect(declared(example('loopkeeper.yaml'))).toEqual(declared(box.read('loopkeeper.yaml')));
  for (const [file, text] of Object.entries(exampleSignals('2026-03-02'))) expect(example(file)).toBe(text);
});

test('a closed gate refuses an action, and no score reaches a file that others can read', async () => {
  const box = sandbox({ 'loopkeeper.yaml': GATED });
  expect((await decide(box, note('early', 'Text.'))).pending[0].why).toContain('cannot tell');
  const logged = [await box.run('workspace-upkeep'), await box.run('loopkeeper equilibrium record')];
  expect((await decide(box, note('late', 'More.'))).refused[0].why).toContain('the hard gate rest is closed');
  expect((await box.run('loopkeeper equilibrium gates')).stdout).toContain('sleep: 13.7, and it closes under 70');

  const isTelling = (text) => /(?<![\d:])13\.7(?!\d)/.test(text.replaceAll('echo 13.7', ''));
  const holders = fs
    .readdirSync(box.home, { recursive: true })
    .filter((file) => fs.statSync(box.at(file)).isFile() && isTelling(box.read(file)));
  expect(holders).toEqual(expect.arrayContaining(['state/equilibrium.jsonl', 'state/loop.db']));
  expect(holders.filter((file) => modeOf(box, file) !== '600')).toEqual([]);
  expect(logged.map(({ code, stdout, stderr }) => [code, isTelling(stdout + stderr)])).toEqual([
    [0, false],
    [0, false],
  ]);
});

test('an index that is rebuilt and a torn line that is set aside are private too', async () => {
  const { store, box, reopen } = await scoring({ a: 50 });
  await recordSnapshot(store);
  store.close();
  box.remove('state/loop.db');
  box.append('state/equilibrium.jsonl', '{"composite":5');
  await recordSnapshot(await reopen());
  const files = ['equilibrium.jsonl', 'equilibrium.jsonl.torn', 'loop.db', 'loop.db-wal'];
  expect(files.map((file) => modeOf(box, `state/${file}`))).toEqual(files.map(() => '600'));
});

test('a job cannot set the mode or a score, and a dry run sets nothing', async () => {
  const box = sandbox({ 'loopkeeper.yaml': GATED });
  for (const words of ['mode vacation', 'override sleep 100']) {
    const { code, stderr } = await box.shell(`loop-run agent -- loopkeeper equilibrium ${words}`);
    expect([code, stderr]).toEqual([1, expect.stringContaining('only the operator')]);
  }
  const before = box.snapshot();
  const verbs = ['record', 'mode crunch', 'override sleep 5 --for 2h'];
  const results = await Promise.all(verbs.map((verb) => box.run(`loopkeeper equilibrium ${verb} --dry-run --json`)));
  expect(results.map(({ json }) => json)).toMatchObject([
    { snapshot: { composite: 13.7 } },
    { mode: 'crunch' },
    { overrides: [{ dimension: 'sleep', score: 5 }] },
  ]);
  expect([box.snapshot(), box.exists('state/equilibrium.jsonl')]).toEqual([before, false]);
});

test('a source may call loopkeeper: no lock is held, and it does not start itself', async () => {
  const loopkeeper = `'${process.execPath}' '${binary('loopkeeper')}'`;
  const command = `${loopkeeper} equilibrium --quiet && ${loopkeeper} directives add --quiet Hello && ! ${loopkeeper} equilibrium record && echo 64`;
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify({ equilibrium: { dimensions: { a: { command } } } }) });
  await recordSnapshot(await box.store());
  expect(box.ledger('equilibrium').map(({ composite }) => composite)).toEqual([64]);
});

test('a snapshot is in no proof of its run, and an interrupted one is not recorded', async () => {
  const { store, box } = await scoring({ a: 50 });
  await snapshotForRun(store, 'r1');
  await expect(recordSnapshot(store, { signal: AbortSignal.abort() })).rejects.toThrow('interrupted');
  expect(box.ledger('equilibrium').map(({ run, forRun }) => [run, forRun])).toEqual([[undefined, 'r1']]);
});

test('with nothing declared, nothing is written or said', async () => {
  const box = sandbox({ 'loopkeeper.yaml': '' });
  const store = await box.store();
  const before = box.snapshot();
  expect([await currentSnapshot(store), await recordSnapshot(store)]).toEqual([undefined, undefined]);
  for (const chore of [updateThresholds, recordEquilibrium]) expect(await chore(store)).toEqual([]);
  expect(box.snapshot()).toEqual(before);
});
