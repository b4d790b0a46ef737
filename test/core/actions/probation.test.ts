import { expect, test } from 'vitest';
import { decide, edit, FILE, inDays, limitOf, timedOut } from '../../support/proposals.ts';
import { sandbox, until } from '../../support/sandbox.ts';

async function workspace(runs) {
  const box = sandbox({
    'loopkeeper.yaml': 'jobs: { a: { timeoutSeconds: 60 } }\npolicy: { cron_edit: { cuts: auto, daily: 50 } }',
  });
  await box.seed('a', runs);
  return box;
}

const ranNow = (box, runs) => box.seed('a', runs, { at: Date.now() });
const apply = async (box, flags = '') => (await box.run(`proposal-apply --json${flags}`)).json;

async function auditAndApply(box) {
  await box.run('budget-audit');
  return apply(box);
}

test('an edit is kept after ten runs, of which idle ones are none', async () => {
  const box = await workspace([10]);
  const [{ id }] = (await decide(box, edit('a', 60, 90))).applied;
  await ranNow(box, [...Array(9).fill(10), { idle: true }]);
  expect((await apply(box)).kept).toEqual([]);
  await ranNow(box, [70]);
  expect((await apply(box)).kept).toMatchObject([{ id, why: 'of the next 10 runs, 10 ok and 0 cut by a limit' }]);
  expect(box.read(FILE)).toMatch(new RegExp(`${id} .* \\| kept \\|`));
  expect(await limitOf(box, 'a')).toBe(90);
});

test('or after fourteen days', async () => {
  const box = await workspace([10]);
  await decide(box, edit('a', 60, 90));
  expect((await apply(box, ` --at ${inDays(13.9)}`)).kept).toEqual([]);
  expect((await apply(box, ` --at ${inDays(14.1)}`)).kept).toHaveLength(1);
});

test('a cut that kills a run is rolled back at once, and does not return', async () => {
  const box = await workspace([0.2]);
  const [{ id }] = (await decide(box, edit('a', 60, 1))).applied;
  expect(await box.run('loop-run a -- sleep 30')).toMatchObject({
    code: 124,
    stderr: expect.stringContaining(`rolled back ${id}`),
  });
  expect(await limitOf(box, 'a')).toBe(60);
  expect(box.read(FILE)).toMatch(new RegExp(`${id} .* \\| rolled back \\|`));
  await ranNow(box, [0.2]);
  expect((await decide(box, edit('a', 60, 2))).refused).toMatchObject([
    { why: expect.stringContaining('was rolled back') },
  ]);
});

test('a hanging job gets two raises, then its first limit back, and no more until it succeeds', async () => {
  const box = await workspace([]);
  const limits = [];
  for (let week = 0; week < 6; week += 1) {
    limits.push(await limitOf(box, 'a'));
    await ranNow(box, Array(3).fill(timedOut(limits.at(-1))));
    await auditAndApply(box);
  }
  expect(limits).toEqual([60, 120, 240, 60, 60, 60]);
  expect(box.ledger('auto-action-log', { type: 'action.rolled_back' })).toMatchObject(
    Array(2).fill({ cause: 'hanging', restored: 60 }),
  );
  expect((await decide(box, edit('a', 60, 500))).pending).toMatchObject([{ why: expect.stringContaining('hanging') }]);

  await ranNow(box, [55, ...Array(5).fill(timedOut(60))]);
  expect((await auditAndApply(box)).applied).toMatchObject([{ old: 60 }]);
});

test('a success between two raises means that the job is not hanging', async () => {
  const box = await workspace([timedOut(60)]);
  await decide(box, edit('a', 60, 120));
  await ranNow(box, [100]);
  await decide(box, edit('a', 120, 240));
  await ranNow(box, [timedOut(240)]);
  expect([(await apply(box)).rolledBack, await limitOf(box, 'a')]).toEqual([[], 240]);
});

test('runs that still die at the old limit are reported, stop the raising, and end in a rollback', async () => {
  const box = await workspace([timedOut(60)]);
  await decide(box, edit('a', 60, 120));
  await ranNow(box, Array(2).fill({ status: 'error', seconds: 60.1 }));
  expect((await box.run('proposal-apply --quiet')).stderr).toContain('the raise is not in force');
  await ranNow(box, [50]);
  expect((await decide(box, edit('a', 120, 240))).pending).toMatchObject([
    { why: expect.stringContaining('not in force') },
  ]);
  expect((await apply(box, ` --at ${inDays(15)}`)).rolledBack).toMatchObject([{ cause: 'not-in-force', restored: 60 }]);
});

test("the operator's own value stays, whatever happens on probation", async () => {
  const box = await workspace([0.2]);
  const [{ id }] = (await decide(box, edit('a', 60, 30))).applied;
  await ranNow(box, [timedOut(30)]);
  box.write('loopkeeper.yaml', 'jobs: { a: { timeoutSeconds: 30 } }');
  expect(await apply(box)).toMatchObject({ rolledBack: [], overridden: [{ id }] });
  expect([(await box.run(`loopkeeper undo ${id}`)).code, await limitOf(box, 'a')]).toEqual([1, 30]);
});

test('a job that hangs at the cap after one raise gets its limit back', async () => {
  const box = await workspace([timedOut(60)]);
  const { pending } = await decide(box, edit('a', 60, 7200));
  await box.run(`loopkeeper approve ${pending[0].id}`);
  await ranNow(box, Array(3).fill(timedOut(7200)));
  expect([(await auditAndApply(box)).rolledBack, await limitOf(box, 'a')]).toMatchObject([[{ cause: 'hanging' }], 60]);
});

test("a long run's old view of the config ends nobody's override", async () => {
  const box = await workspace([10]);
  box.write('loopkeeper.yaml', 'jobs: { a: { timeoutSeconds: 60 }, slow: { maxOutputTokens: 10 } }');
  const cut = JSON.stringify({ type: 'result', is_error: true, api_error: 'max_output_tokens' });
  const slow = box.run('loop-run slow --', [
    'sh',
    '-c',
    `touch ready; until [ -e leave ]; do sleep 0.05; done; echo '${cut}'`,
  ]);
  await until(() => box.exists('ready'));
  box.write('loopkeeper.yaml', 'jobs: { a: { timeoutSeconds: 100 } }');
  await decide(box, edit('a', 100, 200));
  box.write('leave', '');
  await slow;
  expect([box.finished('slow')[0].truncated, await limitOf(box, 'a')]).toEqual([true, 200]);
});
