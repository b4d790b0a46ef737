// Under Debian's own cron daemon, as a user made for the purpose. Cron ticks once a minute, so this takes about six.
import { type ChildProcess, execFileSync, spawn, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { jsonLines } from '../../src/base/text.ts';
import { WATCHDOG } from '../../src/features/freshness-watchdog/manifest.ts';
import { features } from '../support/features.ts';
import { binary } from '../support/sandbox.ts';

const MINUTE = 60_000;
const USER = `lktest${process.pid}`;
const ADMIN = { env: { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' }, encoding: 'utf8' };

function obstacle() {
  if (process.getuid() !== 0) return 'it needs root, to add a scratch user and start cron';
  if (!fs.existsSync('/usr/sbin/cron') || process.platform !== 'linux')
    return "it needs Debian's cron: apt-get install cron";
  const asNobody = spawnSync(process.execPath, [binary('loopkeeper'), '--version'], {
    uid: 65534,
    gid: 65534,
    cwd: '/',
    env: {},
  });
  return asNobody.status === 0 ? undefined : 'other users cannot read this Node or this checkout';
}

const why = obstacle();
if (why) console.warn(`Skipping the test under real cron: ${why}.`);

const CONFIG = `notify: { command: 'cat >> "$HOME/alerts"; printf "\\n=====\\n" >> "$HOME/alerts"' }
jobs:
  freshness-watchdog: { schedule: "* * * * *" }
${Object.keys(features.loops)
  .filter((job) => job !== WATCHDOG)
  .map((job) => `  ${job}: { enabled: false }`)
  .join('\n')}
`;

const TABLE = String.raw`GREETING = "hello there"
API_KEY=not#a-real-key
* * * * * ./"my tools"/report.sh 100\% 'a\\b' >> "it's a.log" 2>&1%line one%line two
`;

const OUTPUT = 'hello there|not#a-real-key|100%|a\\b|/usr/bin:/bin\nline one\nline two\n';

describe.skipIf(why)('under real cron', () => {
  let root: string;
  let home: string;
  let account: { uid: number; gid: number };
  let daemon: ChildProcess | undefined;
  const read = (file) => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '');
  const asUser = ([program, ...words], input) =>
    spawnSync(program, words, {
      ...account,
      input,
      cwd: root,
      env: { HOME: root, PATH: '/usr/bin:/bin' },
      encoding: 'utf8',
    });
  const run = (name, ...words) => asUser([process.execPath, binary(name), ...words, '--home', home]);
  const table = () => asUser(['crontab', '-l']).stdout;
  const runs = () =>
    jsonLines(read(`${home}/state/runs.jsonl`))
      .map(({ value }) => value)
      .filter((line) => line?.type === 'run.finished');
  const alerts = () => read(`${root}/alerts`).split('\n=====\n').slice(0, -1);

  async function within(minutes, condition) {
    await expect.poll(condition, { timeout: minutes * MINUTE, interval: 500 }).toBeTruthy();
  }

  beforeAll(() => {
    root = fs.mkdtempSync(path.join(os.tmpdir(), 'loopkeeper-cron-'));
    home = path.join(root, `it's 100% "a\\\\%b" $x`);
    for (const folder of [home, `${root}/my tools`]) fs.mkdirSync(folder);
    fs.writeFileSync(`${home}/loopkeeper.yaml`, CONFIG);
    const script = '#!/bin/sh\nprintf "%s\\n" "$GREETING|$API_KEY|$1|$2|$PATH"; cat\n';
    fs.writeFileSync(`${root}/my tools/report.sh`, script, { mode: 0o755 });
    execFileSync('useradd', ['--no-create-home', '--home-dir', root, USER], ADMIN);
    execFileSync('chown', ['-R', `${USER}:`, root], ADMIN);
    const { uid, gid } = fs.statSync(root);
    account = { uid, gid };
    // Where a cron is running already, this one finds its lock and exits, and that one serves.
    daemon = spawn('/usr/sbin/cron', ['-f'], { env: ADMIN.env, stdio: 'ignore' });
  });

  afterAll(async () => {
    spawnSync('crontab', ['-u', USER, '-r'], ADMIN);
    daemon?.kill();
    // A tick may still be finishing.
    await sleep(3000);
    spawnSync('userdel', ['--force', USER], ADMIN);
    fs.rmSync(root, { recursive: true, force: true });
  }, MINUTE);

  test('an imported job runs and is recorded', { timeout: 3 * MINUTE }, async () => {
    expect(asUser(['crontab', '-'], TABLE)).toMatchObject({ status: 0 });
    expect(run('loopkeeper', 'import', 'crontab', '--yes')).toMatchObject({ status: 0, stderr: '' });
    expect(run('loopkeeper', 'config', 'set', 'jobs.report.graceMinutes', '0.5')).toMatchObject({ status: 0 });
    expect(table()).not.toContain('not#a-real-key');

    await within(2.5, () => runs().length > 0);
    expect(runs()[0]).toMatchObject({ job: 'report', status: 'ok' });
    expect(read(`${root}/it's a.log`).slice(-OUTPUT.length)).toBe(OUTPUT);
    expect(run('loopkeeper', 'logs', 'report').stdout).toContain('line two');
  });

  test('without its line the watchdog alerts once, and with it back announces recovery', {
    timeout: 10 * MINUTE,
  }, async () => {
    const overdue = () =>
      JSON.parse(run('freshness-watchdog', '--check-only', '--json').stdout).overdue.map(({ job }) => job);
    const aboutIt = () => alerts().filter((text) => text.includes('report'));
    expect([overdue(), alerts()]).toEqual([[], []]);

    expect(asUser(['crontab', '-'], table().replace(/^.* report --scheduled .*\n/m, '')).status).toBe(0);
    await within(4, () => aboutIt().length > 0);
    expect(overdue()).toEqual(['report']);
    await sleep(MINUTE + 10_000);
    expect(aboutIt()).toHaveLength(1);

    expect(run('loopkeeper', 'crontab', '--install').status).toBe(0);
    await within(3.5, () => aboutIt().length > 1);
    expect(aboutIt().map((text) => text.includes('recovered'))).toEqual([false, true]);
    expect(overdue()).toEqual([]);
  });

  test('--remove leaves the crontab as it was', () => {
    expect(run('loopkeeper', 'crontab', '--remove').status).toBe(0);
    expect(table()).toBe(TABLE);
  });
});
