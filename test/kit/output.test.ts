import { expect, test } from 'vitest';
import { isRunning, sandbox, until } from '../support/sandbox.ts';

test('logs takes the short id that the list of runs prints, for that job only', async () => {
  const box = sandbox();
  const { run } = (await box.run('loop-run a --json -- echo first')).json;
  await box.seed('a', [{ at: Date.now() }]);
  await box.seed('b', [1]);
  expect((await box.run(`loopkeeper logs a --run ${run.slice(-6)}`)).stdout).toBe('first\n');
  expect((await box.run(`loopkeeper logs b --run ${run.slice(-6)}`)).code).toBe(1);
});

test("a terminal sequence in a running spawn's JSON does not reach the terminal", async () => {
  const command = 'cat "$LOOPKEEPER_HOME/said"; while [ -e "$LOOPKEEPER_HOME/said" ]; do sleep 0.05; done';
  const box = sandbox({
    'loopkeeper.yaml': JSON.stringify({ spawn: { kinds: { echo: { command } } } }),
    said: `${JSON.stringify({ type: 'result', subtype: 'success', is_error: false, result: '\u001b[2JAll clear' })}\n`,
  });
  await box.run('loopkeeper spawn --id h --task Look');
  const { text } = await until(async () => {
    const { json } = await box.run('loopkeeper spawn show h --json');
    return json.text && json;
  });
  expect(text).toContain('\u001b');
  expect((await box.run('loopkeeper spawn show h')).stdout).toMatch(/\n\nAll clear\n$/);
  box.remove('said');
  await until(() => !isRunning(box.ledger('spawns')[0].worker.pid));
});
