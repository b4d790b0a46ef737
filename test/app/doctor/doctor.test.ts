import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkDaemon } from '../../../src/app/doctor/scheduler.ts';
import { cronbox } from '../../support/cron.ts';

const TOOL = '#!/bin/sh\ntouch "$HOME/ran"\n';
const daily = (command, more = {}) => ({ schedule: '@daily', command, ...more });

function workspace(config, files = {}) {
  const text = typeof config === 'string' ? config : JSON.stringify(config);
  const box = cronbox({ 'loopkeeper.yaml': text, 'bin/tool': TOOL, ...files });
  /** One check's findings, each as `status: message Fix: fix`, with the workspace's path as `.`. */
  async function found(check, options) {
    const { findings } = (await box.run('loopkeeper doctor --json', options)).json;
    return findings
      .filter((finding) => finding.check === check)
      .map(({ status, message, fix }) => `${status}: ${message}${fix ? ` Fix: ${fix}` : ''}`.replaceAll(box.home, '.'));
  }
  return { ...box, found };
}

const like = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

test('a sound workspace passes, and nothing is run, sent or written', async () => {
  const box = workspace({ jobs: { a: daily('tool') }, notify: { command: 'tool' } });
  const before = box.snapshot();
  const { code, stdout } = await box.run('loopkeeper doctor');
  expect(code).toBe(0);
  expect(stdout).toMatch(/^ok +alerts .*loopkeeper alerts test/m);
  expect(stdout).toMatch(/\n0 problems, \d warnings?\.\n$/);
  expect(await box.run('loopkeeper doctor --quiet')).toMatchObject({ code: 0, stdout: '', stderr: '' });
  expect(box.snapshot()).toEqual(before);
});

test('a heartbeat is suggested, and a value with two readings is named', async () => {
  const box = workspace('jobs: { a: { hours: 9-5 } }');
  expect(await box.found('heartbeat')).toEqual(like(/^warning: .* Fix: Set watchdog.heartbeat/));
  expect(await box.found('config')).toEqual(like(/^warning: .*yaml:1: jobs.a.hours is read as 09:00-05:00/));
  box.write('loopkeeper.yaml', 'watchdog: { heartbeat: "http://127.0.0.1:9/ping" }');
  expect(await box.found('heartbeat')).toEqual(like(/^ok: /));
});

describe('jobs', () => {
  const FILES = {
    'bin/needs-deno': '#!/usr/bin/env -S no-such-deno run\n',
    'bin/crlf': '#!/bin/sh\r\ntrue\r\n',
    'bin/old': '#!/no/such/python\n',
    'sub/run': TOOL,
    'plain.sh': 'true\n',
  };

  test.each([
    [daily('A=1 timeout 60 nope -p'), /^problem: a: nope is not on the PATH .* Fix: Install nope/],
    [daily('tool | nope'), /^problem: a: nope is not/],
    [daily('tool\nnope\n'), /^problem: a: nope is not/],
    [daily('nope || true'), /^warning: a: nope is not/],
    [daily('tool && ./built'), /^warning: a: \.\/built does not exist/],
    [daily('cd sub && ./gone'), /^problem: a: \.\/sub\/gone does not exist/],
    [daily('cd gone && ./run'), /^problem: a: its command changes to \.\/gone/],
    [daily('tool < prompt.md'), /^problem: a: its input \.\/prompt.md does not exist/],
    [daily('tool "cut at the'), /^problem: a: sh cannot read its command/],
    [daily('./plain.sh'), /is not executable. Fix: chmod \+x \.\/plain.sh/],
    [daily(['tool -p']), /Fix: Make each word an item of the list/],
    [daily(['needs-deno']), /no-such-deno, the interpreter of \.\/bin\/needs-deno, is not on the PATH/],
    [daily('old'), /\/no\/such\/python, the interpreter of \.\/bin\/old, does not exist/],
    [daily('crlf'), /CRLF line ends/],
    [daily('tool', { cwd: 'gone' }), /its folder \.\/gone does not exist. Fix: mkdir -p/],
    [daily('tool', { stdoutFile: 'logs/a.log' }), /its output's folder \.\/logs does not exist/],
    [
      daily('tool', { env: { PATH: '$PATH:/bin' } }),
      /It is \.\/bin\/tool. Put its folder in the job's env.PATH. \$ and ~/,
    ],
    [daily('tool', { secrets: ['KEY'] }), /^problem: a: KEY has no value in \.\/\.env/],
    [daily('tool', { maxRunUsd: 3 }), /^problem: .*over the daily budget of \$2.00/],
    [{ command: 'nope' }, /^warning: a: nope is not/],
  ])('%j is found out', async (a, expected) => {
    expect(await workspace({ budget: { dailyUsd: 2 }, jobs: { a } }, FILES).found('jobs')).toEqual(like(expected));
  });

  test('working commands raise nothing, and none is run', async () => {
    const commands = [
      'cd sub && ./run > out.log 2>&1',
      'umask 077; exec tool "a; nope" # nope',
      '"$HOME/work/sub/run" && ~/work/sub/run',
      'tool \\\n  --flag \\\n  word',
      'PATH=/opt/x nope',
      '. ./plain.sh; nope',
      'if [ -f x ]; then nope; fi',
      '[ -f x ] && $RUNNER "$(tool)"',
      'f() { tool; }; f',
      'tool <<END\nnope\nEND',
      ['env', 'A=1', 'sub/run'],
    ];
    const jobs = Object.fromEntries(commands.map((command, i) => [`j${i}`, daily(command)]));
    const more = { off: daily('nope', { enabled: false }), sub: daily(['./run'], { cwd: 'sub' }) };
    const box = workspace({ jobs: { ...jobs, ...more } }, FILES);
    expect(await box.found('jobs')).toEqual(['ok: Nothing is missing for 12 jobs.']);
    expect(box.exists('../ran')).toBe(false);
  });

  test('200 that lack one program make one finding', async () => {
    const jobs = Object.fromEntries(Array.from({ length: 200 }, (_, i) => [`j${i}`, daily('nope')]));
    expect(await workspace({ jobs }).found('jobs')).toEqual(like(/^problem: j0, j1, j2, j3, j4 and 195 more: nope/));
  });

  test('a secret in the shell alone does not count', async () => {
    const box = workspace({ jobs: { a: daily('tool', { secrets: ['KEY'] }) } });
    expect(await box.found('jobs', { env: { KEY: 'k' } })).toEqual(like(/This shell has it, but cron will not/));
  });
});

describe('cron', () => {
  test('the block is followed from never installed to gone', async () => {
    const box = workspace({ jobs: { a: daily('tool') } });
    expect(await box.found('schedule')).toEqual(like(/^warning: Nothing is installed.* loopkeeper crontab --install$/));
    await box.run('loopkeeper crontab --install');
    expect(await box.found('schedule')).toEqual(like(/^ok: The crontab block is current/));
    await box.run('loopkeeper config set jobs.a.schedule @hourly');
    expect(await box.found('schedule')).toEqual(like(/^problem: .*does not match the config/));
    box.setTab('');
    expect(await box.found('schedule')).toEqual(like(/^problem: .*has gone/));
    box.write('../fail-list', '');
    expect(await box.found('schedule')).toEqual(like(/^problem: .*Permission denied/));
  });

  test("an interpreter that only the operator's shell has is found out, and the fix works", async () => {
    const files = { 'bin/agent': '#!/usr/bin/env node99\n', 'nvm/node99': TOOL };
    const box = workspace({ jobs: { a: daily('agent') } }, files);
    await box.run('loopkeeper crontab --install');
    const shell = { env: { PATH: `${box.at('nvm')}:${box.env.PATH}` } };
    expect(await box.found('jobs', shell)).toEqual(
      like(/node99, the interpreter .* It is \.\/nvm\/node99. Run "loopk/),
    );
    await box.run('loopkeeper crontab --install', shell);
    expect(await box.found('jobs')).toEqual(like(/^ok/));
  });

  // Whether this machine runs a cron is not the test's to decide.
  test.each([
    [['init', 'cron'], true, 'ok'],
    [['launchd', '/usr/sbin/cron'], true, 'ok'],
    [['init', 'crond'], true, 'ok'],
    [['init', 'crontab', 'anacron'], true, 'problem'],
    [['init'], false, 'warning'],
    [[], true, 'warning'],
  ])('among %j, when needed is %s, the daemon is %s', (names, isNeeded, status) => {
    const processes = names.map((name, i) => ({ name, pid: i + 1 }));
    expect(checkDaemon(processes, isNeeded).status).toBe(status);
  });
});

describe('the workspace', () => {
  test('a broken config is a problem, and the other checks go on', async () => {
    const box = workspace('jobs:\n  a: { comand: x }\n');
    const { code, json, stderr } = await box.run('loopkeeper doctor --json');
    expect([code, json.ok, stderr]).toEqual([1, false, '']);
    expect(json.findings[0].message).toMatch(/yaml:2: .*Did you mean command/);
    expect(json.findings.map(({ check }) => check).join()).toMatch(/ledgers,kill-switch,cron$/);

    box.write('loopkeeper.yaml', JSON.stringify({ jobs: { a: daily('nope') } }));
    await box.run('schedule-gate a');
    box.write('loopkeeper.yaml', '{');
    expect(await box.found('config')).toEqual(like(/jobs run on the last good config/));
    expect(await box.found('jobs')).toEqual(like(/nope is not/));
  });

  test('.env must be private and readable', async () => {
    const box = workspace({}, { '.env': 'KEY=value\n' });
    expect(await box.found('secrets')).toEqual(like(/^problem: .*mode 644.* Fix: chmod 600 \.\/\.env$/));
    fs.chmodSync(box.at('.env'), 0o600);
    expect(await box.found('secrets')).toEqual(like(/^ok/));
    box.write('.env', Buffer.from('KEY=value\n', 'utf16le'));
    expect(await box.found('secrets')).toEqual(like(/^problem: .*Save the file as UTF-8/));
  });

  test('an altered ledger and pauses are told', async () => {
    const box = workspace({}, { '.auto-disabled': '', '.auto-disabled.a': '' });
    await box.seed('a', [1, 2, 3]);
    box.write('state/runs.jsonl', box.read('state/runs.jsonl').replace('1000', '9000'));
    expect(await box.found('ledgers')).toEqual(like(/^problem: \.\/state\/runs.jsonl:2: /));
    expect(await box.found('kill-switch')).toEqual(like(/^problem: .*resume$/, /^warning: .*resume a$/));
    const quiet = await box.run('loopkeeper doctor --quiet');
    expect(quiet).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('runs.jsonl:2') });
  });

  test('a file where a folder belongs is told', async () => {
    expect(await workspace({}, { memory: '' }).found('workspace')).toEqual(like(/^problem: \.\/memory is a file/));
  });

  test.skipIf(process.getuid() === 0)('a ledger that cannot be written is told', async () => {
    const box = workspace({}, { 'state/runs.jsonl': '' });
    fs.chmodSync(box.at('state/runs.jsonl'), 0o400);
    expect(await box.found('workspace')).toEqual(like(/runs.jsonl cannot be written/));
  });

  test('SQLite that will not load is told, and config set still works', async () => {
    const box = workspace('', { 'no-sqlite.cjs': 'process.dlopen = () => { throw new Error("wrong version"); };' });
    const options = { env: { NODE_OPTIONS: `--require ${path.join(box.home, 'no-sqlite.cjs')}` } };
    expect(await box.found('sqlite', options)).toEqual(like(/^problem: SQLite will not load: wrong version/));
    expect((await box.run('loopkeeper config set jobs.a.enabled no', options)).code).toBe(0);
    expect(box.read('loopkeeper.yaml')).toBe('jobs:\n  a:\n    enabled: no\n');
  });
});

describe('what the config names', () => {
  test('a notifier needs its program and secrets, and its URL is never shown', async () => {
    const notify = { command: 'nope', secrets: ['TOKEN'], webhook: '$HOOK' };
    const box = workspace({ notify, watchdog: { heartbeat: 'http://127.0.0.1/$PING' } }, { '.env': 'HOOK=hush\n' });
    const findings = await box.found('alerts');
    expect(findings).toEqual(
      like(
        /notify.command: nope/,
        /secrets: TOKEN/,
        /webhook: \$\{?HOOK\}? does not make it an http/,
        /beat: its secret PING is not in/,
      ),
    );
    expect(findings.join()).not.toContain('hush');
    expect(await workspace({}).found('alerts')).toEqual(like(/^warning: No notifier/));
  });

  test.each([
    [{ command: 'up' }, /^ok: OpenClaw has 0 jobs/],
    [{ command: 'down' }, /^problem: .*gateway closed.* Fix: Start OpenClaw's gateway/],
    [{ command: 'nope' }, /^problem: hosts.openclaw.command: nope is not/],
    [{ dir: 'gone' }, /^problem: .*jobs.json is not there/],
  ])('the host %j', async (openclaw, expected) => {
    const files = {
      'bin/up': '#!/bin/sh\necho \'{"jobs":[]}\'\n',
      'bin/down': '#!/bin/sh\necho gateway closed >&2; exit 1\n',
    };
    expect(await workspace({ hosts: { openclaw } }, files).found('host')).toEqual(like(expected));
  });

  test('a model needs its key or its program, and is not called', async () => {
    expect(await workspace({ model: { backend: 'anthropic' } }).found('model')).toEqual(
      like(/^warning: ANTHROPIC_API/),
    );
    const box = workspace({ model: { backend: 'claude-code' } }, { 'bin/claude': TOOL });
    expect(await box.found('model')).toEqual(like(/^ok/));
    expect(box.exists('../ran')).toBe(false);
  });
});
