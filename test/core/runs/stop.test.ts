import { expect, onTestFinished, test, vi } from 'vitest';
import { watchForStop } from '../../../src/core/runs/stop.ts';
import { sandbox } from '../../support/sandbox.ts';

test('a deadline that has just passed stops the run without a negative delay, of which Node would warn', async () => {
  const store = await sandbox().store();
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  const watch = watchForStop(store, { job: 'a', limits: { timeoutSeconds: 1e-9, maxOutputTokens: null } });
  expect(timers).toHaveBeenCalledWith(expect.any(Function), 0);
  expect(await watch.stopped).toMatchObject({ status: 'timeout' });
  watch.end();
});
