import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { noteOf } from '../../../src/features/proofs/checkpoint.ts';
import { latestCheckpoint } from '../../../src/features/proofs/checkpoints.ts';
import { seal, sealLedgers } from '../../../src/features/proofs/seal.ts';
import { judgeText } from '../../../src/features/proofs/verdict.ts';
import { appendAtEnd } from '../../../src/ledger/lines.ts';
import { features } from '../../support/features.ts';
import { alter, edited, flaws, HARMS, RUNS, rechained } from '../../support/ledgers.ts';
import { sandbox } from '../../support/sandbox.ts';

async function sealed(runs = [1, 2, 3, 4, 5]) {
  const box = sandbox();
  await box.seed('a', runs);
  const store = await box.store();
  const checkpoint = seal(store);
  store.close();
  return { box, store, checkpoint };
}

test('a seal covers every ledger, also one that no index follows, and only signs when there is news', async () => {
  const { box, store, checkpoint } = await sealed();
  expect(sealLedgers(store)).toMatchObject({ checkpoint, isNew: false });
  store.transact(() => appendAtEnd(store, box.at('state/goals.jsonl'), { type: 'other.thing' }));
  await box.seed('b', [1]);
  const ledgers = [
    { file: 'goals.jsonl', lines: 1 },
    { file: 'runs.jsonl', lines: 6 },
  ];
  expect(sealLedgers(store)).toMatchObject({ added: 2, checkpoint: { number: 2, signer: checkpoint.signer, ledgers } });
  expect(latestCheckpoint(store)).toMatchObject({ number: 2 });
  expect(fs.statSync(box.at('state/keys/private.pem')).mode & 0o777).toBe(0o600);
  expect(box.read('state/keys/public.txt')).toBe(`${checkpoint.signer}\n`);
});

test('an empty workspace has nothing to seal, and a dry run makes no key and no real signature', async () => {
  const box = sandbox();
  await expect(box.store().then(seal)).rejects.toThrow('nothing to seal');
  await box.seed('a', [1]);
  const before = box.snapshot();
  expect(seal(await box.store({ dryRun: true }))).toMatchObject({ number: 1, signature: '0'.repeat(128) });
  expect(box.snapshot()).toEqual(before);
});

test('the remembered trees are only a cache', async () => {
  const { box, store } = await sealed();
  await box.seed('b', [1, 2]);
  const dry = await box.store({ dryRun: true });
  const cache = JSON.parse(box.read('state/trees.cache'));
  const { ledgers } = seal(dry);
  cache['runs.jsonl'].peaks[0] = 'f'.repeat(64);
  for (const text of ['oops', JSON.stringify(cache)]) {
    box.write('state/trees.cache', text);
    expect(seal(dry).ledgers).toEqual(ledgers);
  }
  expect(seal(store).ledgers).toEqual(ledgers);
});

test('a seal does not read old history, and so never signs an edit made there', async () => {
  const { box, store } = await sealed(Array(300).fill({ status: 'error', error: 'x '.repeat(2500) }));
  await box.seed('b', [1]);
  const honest = seal(await box.store({ dryRun: true })).ledgers;
  alter(box, (lines) => edited(lines, 0));
  expect(seal(store).ledgers).toEqual(honest);
  expect(await flaws(box.home)).toEqual(['runs.jsonl:2']);
});

describe.each(HARMS)('%s', (_name, harm, line) => {
  test('is caught without the index, and is not sealed over', async () => {
    const { box, store } = await sealed();
    alter(box, harm);
    box.remove('state/loop.db');
    expect(await flaws(box.home)).toEqual([`runs.jsonl:${line}`]);
    expect(() => seal(store)).toThrow(new RegExp(`runs.jsonl:${line}: .*Nothing was sealed`));
    expect(box.ledger('checkpoints')).toHaveLength(1);
  });

  test('is caught by a kept copy when the checkpoints are gone too', async () => {
    const { box, checkpoint } = await sealed();
    alter(box, harm);
    for (const file of ['loop.db', 'checkpoints.jsonl']) box.remove(`state/${file}`);
    const verdict = await judgeText(noteOf(checkpoint), { home: box.home, features });
    expect(verdict).toMatchObject({ ok: false, workspace: { ledgers: [{ problem: { line } }] } });
  });
});

test('a record rewritten and sealed again with the real key passes alone, and fails against a kept copy', async () => {
  const { box, store, checkpoint } = await sealed();
  alter(box, (lines) => rechained(edited(lines, 0)));
  for (const file of ['loop.db', 'checkpoints.jsonl']) box.remove(`state/${file}`);
  seal(store);
  expect(await flaws(box.home)).toEqual([]);
  expect(await flaws(box.home, [checkpoint])).toEqual(['runs.jsonl:5']);
});

test('a deleted ledger, a changed checkpoint and one signed by another key are each caught', async () => {
  const [{ box, store }, other] = [await sealed(), await sealed([7])];
  for (const file of [RUNS, 'state/loop.db']) box.remove(file);
  expect(await flaws(box.home)).toEqual(['runs.jsonl:1']);
  alter(box, ([line]) => [line.replace('"lines":5', '"lines":4')], 'state/checkpoints.jsonl');
  expect(await flaws(box.home)).toEqual(['checkpoints.jsonl:1']);
  expect(() => seal(store)).toThrow('changed after it was signed');
  for (const file of [RUNS, 'state/checkpoints.jsonl']) box.write(file, other.box.read(file));
  expect(await flaws(box.home)).toEqual(['checkpoints.jsonl:1']);
  expect(() => seal(store)).toThrow('which is not the key in');
});

test('a checkpoint torn by a crash is set aside', async () => {
  const { box, store } = await sealed();
  box.append('state/checkpoints.jsonl', '{"v":1,"seq":2,"ts');
  await box.seed('b', [1]);
  expect(seal(store).number).toBe(2);
  expect([await flaws(box.home), box.exists('state/checkpoints.jsonl.torn')]).toEqual([[], true]);
});

test('seals that race each other and other writers leave one key and one line of checkpoints', async () => {
  const box = sandbox();
  await box.seed('a', [1]);
  const results = await Promise.all(
    [1, 2, 3].flatMap(() => ['loopkeeper seal', 'schedule-gate a --claim'].map((line) => box.run(line))),
  );
  expect(results.map(({ code, stderr }) => [code, stderr])).toEqual(Array(6).fill([0, '']));
  const checkpoints = box.ledger('checkpoints').map(({ checkpoint }) => checkpoint);
  expect(checkpoints).toMatchObject(checkpoints.map((_, i) => ({ number: i + 1, signer: checkpoints[0].signer })));
  expect(await flaws(box.home, checkpoints)).toEqual([]);
});
