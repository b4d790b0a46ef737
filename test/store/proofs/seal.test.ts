import { expect, test } from 'vitest';
import { checkProof } from '../../../src/store/proofs/proof.ts';
import { prove } from '../../../src/store/proofs/prove.ts';
import { latestCheckpoint, seal } from '../../../src/store/proofs/seal.ts';
import { sandbox } from '../../support/sandbox.ts';

test('a seal signs what is new, and a proof of a run checks against it', async () => {
  const box = sandbox();
  await box.seed('a', [1, 2, 3]);
  const store = await box.store();
  const first = seal(store);
  expect(seal(store)).toEqual(first);
  await box.seed('b', [1, 2]);
  const proof = prove(store, box.finished('b')[0].run);
  expect(checkProof(proof)).toBeUndefined();
  expect(latestCheckpoint(store)).toMatchObject({ number: 2, ledgers: [{ file: 'runs.jsonl', lines: 5 }] });
});
