// Where one loop meets another's work.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { answer, withModel } from '../support/improving.ts';
import { FILE, inDays } from '../support/proposals.ts';
import { isRunning, sandbox, until } from '../support/sandbox.ts';

const backups = (box) => fs.readdirSync(box.at('../copies')).filter((name) => name.startsWith('backup-'));

test('a setting that is also in .env is not masked, so the backup can be restored', async () => {
  const config =
    'timezone: Europe/London\njobs: { a: { command: docker run -u 1000:1000 x, lock: shared-lock-1, env: { MAX_TOKEN_COUNT: "4096" } } }\n';
  const box = sandbox({ 'loopkeeper.yaml': config, '.env': 'TZ=Europe/London\nNAME=shared-lock-1\n' });
  await box.run('workspace-upkeep --to ../copies');
  expect([
    (await box.run('loopkeeper restore ../copies --home ../again')).code,
    box.read('../again/loopkeeper.yaml'),
  ]).toEqual([0, config]);
});

test('a memory folder that has gone is made anew by no loop, and pushes out no backup', async () => {
  const box = sandbox({
    'loopkeeper.yaml': 'memory: ../disk\nbackup: { dir: ../copies, keep: 1 }',
    '../disk/a.md': 'A note.',
  });
  await box.run('workspace-upkeep');
  const good = backups(box);
  box.remove('../disk');
  await box.run('loop-run a -- false');
  for (const loop of ['self-improve', 'workspace-upkeep']) {
    expect(await box.run(loop)).toMatchObject({ code: 3, stderr: expect.stringContaining('is missing') });
  }
  expect([box.exists('../disk'), backups(box)]).toEqual([false, good]);
});

test('backups kept inside memory are not taken into the brain', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'backup: { dir: memory/copies }', 'memory/a.md': 'A walrus.' });
  await box.run('workspace-upkeep');
  await box.run('dream-digest');
  expect((await box.run('loopkeeper recall walrus')).stdout.match(/a\.md/g)).toHaveLength(1);
});

test('a secret that a digest quoted in its own spelling stays off the remote', async () => {
  const box = sandbox({ 'memory/a.md': 'The login is Xy_9[2]<q>77abc for now.' });
  await box.run('dream-digest');
  box.write('.env', 'DB="Xy_9[2]<q>77abc"');
  box.write('loopkeeper.yaml', 'backup: { git: ../remote.git }');
  expect((await box.run('workspace-upkeep --dry-run --json')).json.backup.withheld).toEqual([
    'memory/a.md',
    expect.stringContaining('dream-digest-'),
    'state/brain.db',
  ]);
});

test("a key in a job's env reaches no prompt; statuses are told apart; and a note's newest line is read", async () => {
  const { api, box } = await withModel(answer(), {
    jobs: { b: { env: { SHOP: 'rk_live_9f8e7d6c5b4a39281706abcd' } } },
  });
  for (const status of [401, 500, 500])
    await box.run('loop-run b --', ['sh', '-c', `echo "HTTP ${status} $SHOP" >&2; exit 1`]);
  box.write('memory/feedback_ops.md', `${'- An old point about something.\n'.repeat(200)}- Stop mailing customers.\n`);
  await box.run('self-improve');
  const prompt = api.requests[0].messages[0].content;
  expect(prompt).toMatch(/Stop mailing customers[\s\S]*1 run failed with "exit 1: HTTP 401 \[redacted\]"/);
  expect(prompt + box.read(FILE) + box.read('state/runs.jsonl')).not.toContain('rk_live');
});

test("a call made with --at is charged to the real day's budget", async () => {
  const { box } = await withModel(answer());
  await box.run(`self-improve --at ${inDays(2)}`);
  expect((await box.run('schedule-gate a')).json.spend.spentUsd).toBe(0.003);
});

test('detached starts do not pay again and again for a bad reply', async () => {
  const { api, box } = await withModel({ text: 'not json' });
  for (let i = 0; i < 3; i += 1) {
    const { pid } = (await box.run('self-improve --detach --json')).json;
    await until(() => !isRunning(pid));
  }
  expect(api.requests).toHaveLength(1);
});
