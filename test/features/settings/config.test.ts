import { describe, expect, test } from 'vitest';
import { sandbox } from '../../support/sandbox.ts';

const CONFIG = `# mine
jobs:
  digest:
    command: "true"
    hours: 5-22
    timeoutSeconds: 30   # slow feed
  backup.db:
`;

function workspace(contents = CONFIG) {
  const box = sandbox({ 'loopkeeper.yaml': contents });
  return { ...box, config: (...words) => box.run('loopkeeper config', words), text: () => box.read('loopkeeper.yaml') };
}

describe('config get', () => {
  test('prints a value, a default, or nothing, and writes no file', async () => {
    const box = workspace();
    const before = box.snapshot();
    expect(await box.config('get', 'jobs.digest.hours')).toMatchObject({
      code: 0,
      stdout: '05:00-22:00\n',
      stderr: '',
    });
    expect((await box.config('get', 'jobs.backup.db.graceMinutes', '--json')).json).toMatchObject({
      value: 10,
      source: 'default',
    });
    expect(await box.config('get', 'jobs.backup.db.timeoutSeconds')).toMatchObject({
      code: 1,
      stdout: '',
      stderr: 'jobs.backup.db.timeoutSeconds is not set (default: no limit).\n',
    });
    expect((await box.config('get')).stdout).toContain('    timeoutSeconds: 30\n  backup.db: {}\n');
    expect(box.snapshot()).toEqual(before);
  });

  test.each([
    ['jobs.digest.timeoutSecond', 'Did you mean timeoutSeconds?'],
    ['jobs.backup.db.hour', 'jobs.backup.db.hour is not a setting. Did you mean hours?'],
    ['jobs.digets.hours', 'Did you mean digest?'],
    ['budget..x', 'is not a key'],
    ['constructor', 'constructor is not a setting'],
  ])('%s is an error', async (key, message) => {
    expect(await workspace().config('get', key)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});

describe('config set and unset', () => {
  test('change one line and keep its comment', async () => {
    const box = workspace();
    const before = box.snapshot();
    expect((await box.config('set', 'jobs.digest.timeoutSeconds', '60', '--dry-run')).stdout).toMatch(/^Would set/);
    expect(box.snapshot()).toEqual(before);
    expect(await box.config('set', 'jobs.digest.timeoutSeconds', '60', '--quiet')).toMatchObject({ stdout: '' });
    expect(box.text()).toBe(CONFIG.replace('30', '60'));
    expect((await box.config('unset', 'jobs.digest.hours', '--json')).json).toMatchObject({
      old: '5-22',
      changed: true,
    });
    expect(box.text()).toBe(CONFIG.replace('30', '60').replace('    hours: 5-22\n', ''));
  });

  test.each([
    ['jobs.backup.db.command', 'echo "a: b" # c', 'echo "a: b" # c'],
    ['jobs.backup.db.command', '[chmod, 0755, "a b"]', ['chmod', '0755', 'a b']],
    ['jobs.backup.db.command', '[ -f x ] && [ -f y ]', '[ -f x ] && [ -f y ]'],
    ['jobs.new.v2.schedule', '*/5 * * * *', '*/5 * * * *'],
    ['jobs.digest.failWhen.output', '[Ee]rror [0-9]', ['[Ee]rror [0-9]']],
    ['jobs.digest.env.A', 'null', 'null'],
    ['policy.cron_edit.targets.backup.db', 'draft', 'draft'],
    ['prices.gpt-4.1', '{input: 2, output: 8}', { input: 2, output: 8 }],
  ])('%s %s reads back', async (key, text, value) => {
    const box = workspace();
    expect(await box.config('set', key, text)).toMatchObject({ code: 0, stderr: '' });
    expect((await box.config('get', key, '--json')).json.value).toEqual(value);
  });

  test.each([
    ['jobs.digest.timeoutSeconds', 'soon', 'must be a number above 0, not "soon"'],
    ['jobs.digest.timeout', '5', 'Did you mean timeoutSeconds?'],
    ['jobs.digest.after', 'digest', 'leads back to digest'],
    ['jobs.a b.enabled', 'no', 'cannot name a job'],
    ['prices.m.input', '2', "config set prices.m '{"],
    ['budget', '{dailyUsd: ', 'is not YAML'],
  ])('%s %s leaves the file alone', async (key, text, message) => {
    const box = workspace();
    expect(await box.config('set', key, text)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    expect(box.text()).toBe(CONFIG);
  });

  test('mend a config that was never good, one mistake at a time', async () => {
    const box = workspace('timezone: Mars\nbudgt: 2\nlogs: { keep: none }\n');
    expect((await box.config('set', 'timezone', 'Venus')).code).toBe(2);
    const first = await box.config('set', 'timezone', 'UTC');
    expect(first).toMatchObject({ code: 0, stderr: expect.stringMatching(/still has a mistake:\n.*yaml:2: budgt/) });
    await box.config('unset', 'budgt');
    expect(await box.config('set', 'logs.keep', '3')).toMatchObject({ code: 0, stderr: '' });
    expect(box.text()).toBe('timezone: UTC\nlogs: { keep: 3 }\n');
  });

  test('warn of a new job with a near name, and of what an anchor carries along', async () => {
    const box = workspace('jobs:\n  digest: &d { maxDailyRuns: 1 }\n  other: *d\n');
    expect((await box.config('set', 'jobs.digets.enabled', 'no')).stderr).toContain('Did you mean digest?');
    expect((await box.config('set', 'jobs.digest.maxDailyRuns', '2')).stderr).toContain('jobs.other.maxDailyRuns');
  });

  test.each(['', 'env -u LOOPKEEPER_RUN_ID '])('are refused to a wrapped job (%j)', async (prefix) => {
    const box = workspace();
    const { code, stderr } = await box.shell(`loop-run agent -- ${prefix}loopkeeper config unset jobs.digest.hours`);
    expect([code, box.text()]).toEqual([1, CONFIG]);
    expect(stderr).toContain('only the operator may');
  });

  test('work when the ledger is broken', async () => {
    const box = workspace();
    box.write('state/auto-action-log.jsonl', 'not json\n');
    expect(await box.config('set', 'jobs.digest.timeoutSeconds', '60')).toMatchObject({ code: 0 });
    expect(await box.config('get', 'jobs.digest.timeoutSeconds')).toMatchObject({
      stdout: '60\n',
      stderr: expect.stringContaining('A tuned limit may stand over it'),
    });
  });
});

test('a tuned limit is shown as the one in force, and setting another ends it for good', async () => {
  const box = workspace();
  const key = 'jobs.digest.timeoutSeconds';
  const applies = [{ cron: 'digest', field: 'timeoutSeconds', old: 30, new: 90 }];
  const block = ['```json', JSON.stringify({ ts: new Date().toISOString(), applies }), '```'].join('\n');
  box.write('memory/feedback-proposals.md', `### Proposals (machine-readable)\n\n${block}\n`);
  await box.seed('digest', [28]);
  const [{ id }] = (await box.run('proposal-apply --json')).json.applied;

  const note = `${key} is tuned to 90; the config says 30. "loopkeeper undo ${id}" takes that back.\n`;
  expect(await box.config('get', key)).toMatchObject({ stdout: '90\n', stderr: note });
  expect((await box.config('set', key, '30')).stderr).toBe(note);
  expect((await box.config('set', key, '40', '--dry-run')).stdout).toContain('would end the tuned timeoutSeconds');
  expect((await box.config('get', key)).stdout).toBe('90\n');
  expect((await box.config('set', key, '40')).stdout).toContain('ends the tuned timeoutSeconds');
  await box.config('set', key, '30');
  expect(await box.config('get', key)).toMatchObject({ stdout: '30\n', stderr: '' });
});
