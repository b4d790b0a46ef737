import { expect, test } from 'vitest';
import { loopRun } from '../../../src/features/jobs/loop-run.ts';
import { selfImprove } from '../../../src/features/self-improve/improve.ts';
import { isRunning, sandbox, until } from '../../support/sandbox.ts';

const workspace = (job) => sandbox({ 'loopkeeper.yaml': JSON.stringify({ jobs: { a: job } }), log: '# Digest\n' });

async function run(job) {
  const box = workspace(job);
  const store = await box.store();
  const { passOn } = await loopRun(store, { job: 'a', command: job.command, force: false, echo: 'never' });
  return { box, store, passOn, ...box.finished('a')[0] };
}

test.each([
  ['date > x; date > y', { updates: ['x', 'y'] }, []],
  ['date > x', { updates: ['x', 'y', 'log'] }, ['it did not update y', 'it did not update log']],
  ['printf 1234 >> log', { updates: 'log', minBytes: 4 }, []],
  ['printf 123 >> log', { updates: 'log', minBytes: 4 }, ['it wrote 3 bytes to log, and minBytes is 4']],
  [String.raw`printf '\357\273\277# Digest\r\n' > x`, { updates: 'x', contains: '^# Digest$' }, []],
  [
    'echo more >> log',
    { updates: 'log', contains: ['^# Digest', 'more'] },
    ['what it wrote to log does not match ^# Digest'],
  ],
  ['mkdir x', { updates: 'x', minBytes: 1 }, [expect.stringContaining('x is not a file')]],
  ['true', { minBytes: 1 }, [expect.stringContaining('names no file')]],
  ['echo one; echo two >&2', { output: ['^one$', '^two$', '^three$'] }, ['its output did not match ^three$']],
  ['date > x', { check: 'test -s x && test "$LOOPKEEPER_JOB" = a' }, []],
  ['true', { check: 'echo 2 tests failed; exit 3' }, ['its check exited 3: 2 tests failed']],
  ['true', { check: ['no-such-program'] }, ['its check could not be started (ENOENT)']],
])('%s under %j leaves %j unmet', async (command, contract, unmet) => {
  expect(await run({ command, contract })).toMatchObject({
    contract: { type: 'outcome', unmet },
    ...(unmet.length > 0 ? { status: 'error', passOn: 1, exitCode: 0 } : { status: 'ok', passOn: 0 }),
  });
});

test.each([
  [{ command: 'exit 2' }, 'error'],
  [{ command: 'exit 3', idleWhen: { exitCodes: [3] } }, 'ok'],
])('%j is not held to its contract', async (job, status) => {
  const result = await run({ ...job, contract: { updates: 'x', check: 'touch checked' } });
  expect([result.status, result.contract, result.box.exists('checked')]).toEqual([status, undefined, false]);
});

test('an effort that falls short is ok, and reaches self-improve', async () => {
  const { box, store, ...result } = await run({ command: 'true', contract: { type: 'effort', updates: 'x' } });
  expect(result).toMatchObject({
    status: 'ok',
    passOn: 0,
    contract: { type: 'effort', unmet: ['it did not update x'] },
  });
  expect(box.warnings).toEqual(['a fell short of its contract: it did not update x.']);
  expect((await selfImprove(store, false)).brief.text).toContain(
    '1 run of a fell short of its effort contract\n  | it did',
  );
});

test('mustUpdate binds beside an effort contract', async () => {
  const result = await run({ command: 'true', mustUpdate: 'x', contract: { type: 'effort', updates: 'y' } });
  expect([result.status, result.error, result.contract.unmet.length]).toEqual(['error', 'it did not update x', 2]);
});

test("a check that hangs is ended at its own limit, and is no timeout of the job's", async () => {
  const contract = { check: 'sleep 300', checkSeconds: 2 };
  expect(await run({ command: 'true', timeoutSeconds: 1.5, contract })).toMatchObject({
    status: 'error',
    error: 'its check gave no answer in 2 s',
  });
});

test('the kill switch ends a check', async () => {
  const box = workspace({ command: 'true', contract: { check: 'echo $$ > pid; exec sleep 300' } });
  const running = box.run('loop-run a');
  await until(() => box.exists('pid') && box.read('pid'));
  box.write('.auto-disabled', '');
  expect([(await running).code, box.finished('a')[0].status, isRunning(box.read('pid'))]).toEqual([
    143,
    'cancelled',
    false,
  ]);
});
