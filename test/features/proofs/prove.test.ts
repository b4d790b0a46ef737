import fs from 'node:fs';
import { expect, test } from 'vitest';
import { noteOf } from '../../../src/features/proofs/checkpoint.ts';
import { checkpointNamed, parseGiven } from '../../../src/features/proofs/given.ts';
import { prove, proveGrowth } from '../../../src/features/proofs/prove.ts';
import { seal } from '../../../src/features/proofs/seal.ts';
import { judgeText } from '../../../src/features/proofs/verdict.ts';
import { appendAtEnd } from '../../../src/ledger/lines.ts';
import { features } from '../../support/features.ts';
import { alter, edited, rechained } from '../../support/ledgers.ts';
import { decide, note } from '../../support/proposals.ts';
import { sandbox } from '../../support/sandbox.ts';

/** The run `wanted` has a line in each of two ledgers, among other runs' lines. */
async function recorded() {
  const box = sandbox();
  await box.seed('a', [1, 2, { run: 'wanted' }, { error: 'private business about "wanted"' }, 5]);
  const store = await box.store();
  for (const run of ['other', 'wanted'])
    store.transact(() => appendAtEnd(store, box.at('state/goals.jsonl'), { type: 'noted', run }));
  return { box, store };
}

const judge = (value, expected) => judgeText(JSON.stringify(value), { home: '/nonexistent', features, ...expected });

/** Every copy of a JSON value with one thing changed, dropped, added or swapped. */
function mutations(value) {
  if (typeof value === 'number') return [value + 1, value - 1, String(value)];
  if (typeof value === 'string')
    return [
      `${value} `,
      value.replace(/.$/, (last) => (last === '0' ? '1' : '0')),
      value.replace(/\d/, (d) => (+d + 1) % 10),
      value.toUpperCase(),
    ].filter((other) => other !== value);
  if (Array.isArray(value)) {
    const inner = value.flatMap((item, i) => [
      value.toSpliced(i, 1),
      value.toSpliced(i, 0, item),
      ...mutations(item).map((bad) => value.with(i, bad)),
    ]);
    return value.length > 1 ? [value.toReversed(), ...inner] : inner;
  }
  const changed = Object.keys(value).flatMap((key) =>
    [undefined, ...mutations(value[key])].map((bad) => ({ ...value, [key]: bad })),
  );
  return [{ ...value, extra: 1 }, ...changed];
}

async function expectEveryChangeToFail(proof) {
  const keys = [proof.checkpoint.signer];
  expect(await judge(proof, { keys })).toMatchObject({ ok: true });
  const all = mutations(proof);
  expect(all.length).toBeGreaterThan(100);
  for (const bad of all) expect((await judge(bad, { keys })).ok, JSON.stringify(bad)).toBe(false);
}

test('a proof has the lines of its run from every ledger and no other, and fails with any field changed', async () => {
  const { store } = await recorded();
  const proof = prove(store, 'wanted');
  expect(proof).toMatchObject({
    subject: { kind: 'run', id: 'wanted' },
    lines: [
      { ledger: 'goals.jsonl', seq: 2 },
      { ledger: 'runs.jsonl', seq: 3 },
    ],
  });
  expect(JSON.stringify(proof)).not.toMatch(/private business|other/);
  await expectEveryChangeToFail(proof);
});

test('an action is proved by its id, and a checkpoint that covers it is used again', async () => {
  const box = sandbox();
  await decide(box, note('n', 'Text.'), note('m', 'More.'));
  const store = await box.store();
  const { id } = box.ledger('auto-action-log')[0];
  const proof = prove(store, id);
  expect(proof.subject).toEqual({ kind: 'action', id });
  expect(proof.lines.map(({ text }) => JSON.parse(text))).toEqual(box.ledger('auto-action-log', { id }));
  await box.seed('a', [1]);
  expect(prove(store, id)).toEqual(proof);
  expect(() => prove(store, id.slice(0, 6))).toThrow('No task, action or run has the id');
});

test('no proof is made from a ledger that is not what was signed', async () => {
  const { box, store } = await recorded();
  seal(store);
  alter(box, (lines) => rechained(edited(lines, 0)));
  expect(() => prove(store, 'wanted')).toThrow('is not what checkpoint 1 signed');
});

test.each([
  ['deleted', (box) => box.remove('state/goals.jsonl')],
  ['cut', (box) => alter(box, (lines) => lines.slice(0, 1), 'state/goals.jsonl')],
  [
    'edited',
    (box) => alter(box, (lines) => lines.map((line) => line.replace('wanted', 'hidden')), 'state/goals.jsonl'),
  ],
])("no proof leaves out a run's only line in a ledger that was %s", async (_how, harm) => {
  const { box, store } = await recorded();
  seal(store);
  harm(box);
  expect(() => prove(store, 'wanted')).toThrow('goals.jsonl is not what checkpoint 1 signed');
});

test('a line that is recorded just before the seal is in the proof', async () => {
  const { box, store } = await recorded();
  const transact = (work) =>
    store.transact(() => {
      appendAtEnd(store, box.at('state/goals.jsonl'), { type: 'noted', run: 'wanted' });
      return work();
    });
  expect(prove({ ...store, transact }, 'wanted').lines.map(({ seq }) => seq)).toEqual([2, 3, 3]);
});

test('a bare checkpoint does not pass where there is no ledger to hold against it', async () => {
  const checkpoint = seal((await recorded()).store);
  await expect(judge(checkpoint, { keys: [checkpoint.signer] })).rejects.toThrow('There is no workspace');
});

test('a consistency proof shows growth, fails with any field changed, and cannot be had for a fork', async () => {
  const { box, store } = await recorded();
  const first = seal(store);
  await box.seed('b', [1, 2]);
  const proof = proveGrowth(store, await checkpointNamed(store, '1'));
  expect(await judge(proof, { since: first })).toMatchObject({ ok: true, from: first, checkpoint: { number: 2 } });
  expect(await judge(proof, { since: proof.checkpoint })).toMatchObject({
    problem: expect.stringContaining('does not start from'),
  });
  await expectEveryChangeToFail(proof);

  store.close();
  alter(box, (lines) => rechained(edited(lines, 0)));
  for (const file of ['loop.db', 'checkpoints.jsonl']) box.remove(`state/${file}`);
  expect(() => proveGrowth(store, first)).toThrow('runs.jsonl in checkpoint 1 does not extend');
});

test('a kept checkpoint is read however it travelled, and not when it was cut', async () => {
  const { box, store } = await recorded();
  const checkpoint = seal(store);
  const text = noteOf(checkpoint);
  const copies = [
    `Subject: alert\r\n\r\n${text.replace(/^/gm, '> ').replaceAll('\n', '\r\n')}\r\n-- \r\nfooter`,
    text.replaceAll('\n', ' '),
    text.replace(/.{75}/g, '$&=\n'),
    text.replace(/.{72}/g, '$&\n').replace(/^/gm, '> '),
    text.replaceAll('\n', '=0D=0A').replaceAll(' ', '=20'),
    `<div dir="ltr">${text.replaceAll('\n', '<br>').replace(/\w{40}/g, '$&<wbr>')}</div>`,
    `Content-Transfer-Encoding: base64\nSubject: kept\n\n${btoa(text).replace(/.{76}/g, '$&\n')}\n--boundary--\n`,
    JSON.stringify({ text }),
    JSON.stringify(checkpoint, null, 2),
    box.read('state/checkpoints.jsonl'),
  ];
  for (const copy of copies) expect(parseGiven(copy).value).toEqual({ kind: 'checkpoints', checkpoints: [checkpoint] });
  expect(parseGiven(text.slice(0, -1)).problem).toContain('cut short');
  const withoutALedger = text.replace(/^goals.*\n/m, '');
  expect(await judgeText(withoutALedger, { home: box.home, features })).toMatchObject({
    problem: expect.stringContaining('changed after'),
  });
});

test('--out replaces an earlier proof, and never a ledger, the key or the kept copy', async () => {
  const { box, store } = await recorded();
  box.write('../kept.txt', noteOf(seal(store)));
  const write = async (out) => (await box.run(`loopkeeper prove --since ../kept.txt --out ${out}`)).code;
  const before = box.snapshot();
  const refused = ['state/runs.jsonl', 'state/new.jsonl', 'state/keys/private.pem', '../kept.txt'];
  expect([await Promise.all(refused.map(write)), box.snapshot()]).toEqual([[2, 2, 2, 2], before]);
  expect([await write('proof.json'), await write('proof.json')]).toEqual([0, 0]);
});

test('a proof is checked in an empty folder with only the public key, and does not pass without it', async () => {
  const { box } = await recorded();
  expect(await box.run('loopkeeper prove wanted --out ../proof.json')).toMatchObject({ code: 0, stderr: '' });
  const away = sandbox();
  const check = (flags) =>
    away.run(`loopkeeper verify ${box.at('../proof.json')} ${flags}`, { env: { LOOPKEEPER_HOME: '' } });
  const [right, none, wrong] = await Promise.all(
    [`--key ${box.at('state/keys/public.txt')}`, '--json', `--key ${'a'.repeat(64)}`].map(check),
  );
  expect(right).toMatchObject({ code: 0, stderr: '', stdout: expect.stringMatching(/^ok {2}run wanted: 2 lines/) });
  expect(none).toMatchObject({
    code: 1,
    json: { ok: false, keyFrom: 'file' },
    stderr: expect.stringContaining('anyone could have made it'),
  });
  expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining('not a key that you gave') });
  expect(fs.readdirSync(away.root, { recursive: true })).toEqual(['work']);
});
