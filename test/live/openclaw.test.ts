// A real OpenClaw gateway from npm, on loopback with a mock model.
import { expect, onTestFinished, test } from 'vitest';
import { decide, edit } from '../support/proposals.ts';
import { sandbox } from '../support/sandbox.ts';
import { startMockModel } from './mock-model.ts';
import { startOpenClaw } from './openclaw-gateway.ts';

// The gateway adds several seconds of its own to a run, so the doubled limit has to leave room for those.
const LIMIT = 15;
const REPLY_MS = 17_000;

test.each(['2026.9.6', '2026.5.7'])(
  'OpenClaw %s: a job that times out is raised, passes, and is put back',
  async (version) => {
    const model = await startMockModel();
    onTestFinished(() => model.close());
    const claw = await startOpenClaw(version, model.url);
    onTestFinished(() => claw.stop());
    const box = sandbox({ 'loopkeeper.yaml': `hosts: { openclaw: { command: [${JSON.stringify(claw.command)}] } }` });

    const add = (name, ...flags) =>
      claw.cli(
        'cron',
        'add',
        '--name',
        name,
        '--every',
        '24h',
        '--session',
        'isolated',
        '--no-deliver',
        '--message',
        'Work.',
        ...flags,
      );
    const limitOf = async (id) =>
      (await claw.cli('cron', 'list', '--all', '--json')).jobs.find((job) => job.id === id).payload.timeoutSeconds;
    const show = async (line) => {
      const result = await box.run(line);
      console.log(`$ ${line}\n${result.stdout}${result.stderr}`);
      return result;
    };
    async function runOnce(id) {
      const history = async () => (await claw.cli('cron', 'runs', '--id', id)).entries;
      const before = (await history()).length;
      await claw.cli('cron', 'run', id);
      for (;;) {
        const runs = await history();
        if (runs.length > before) return runs[0];
      }
    }

    const { id } = await add('research', '--timeout-seconds', String(LIMIT));
    model.delayReplies(REPLY_MS);
    for (let i = 0; i < 3; i += 1) expect((await runOnce(id)).error).toContain('job execution timed out');

    await show('budget-audit');
    const [applied] = (await show('proposal-apply --json')).json.applied;
    expect([applied, await limitOf(id)]).toMatchObject([{ target: 'research', jobId: id, old: LIMIT }, 2 * LIMIT]);
    expect((await runOnce(id)).status).toBe('ok');

    expect((await show(`loopkeeper undo ${applied.id}`)).code).toBe(0);
    expect(await limitOf(id)).toBe(LIMIT);
    expect(box.finished('research').map(({ status }) => status)).toEqual(['timeout', 'timeout', 'timeout', 'ok']);
    await show('loopkeeper why research');

    const unlimited = await add('unlimited');
    const [first] = (await decide(box, edit('unlimited', null, 90))).pending;
    await show(`loopkeeper approve ${first.id}`);
    expect(await limitOf(unlimited.id)).toBe(90);
    await show(`loopkeeper undo ${first.id}`);
    expect(await limitOf(unlimited.id)).toBe(version === '2026.5.7' ? 3600 : undefined);
    expect((await show('loopkeeper verify')).code).toBe(0);
  },
);
