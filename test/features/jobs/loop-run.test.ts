import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { sandbox } from '../../support/sandbox.ts';
import { hasTerminal, onTerminal } from '../../support/terminal.ts';

const job = (settings, files = {}) =>
  sandbox({ 'loopkeeper.yaml': `jobs: { a: ${JSON.stringify(settings)} }`, ...files });

describe('wrapping a job does not change it', () => {
  test('input, output and the exit code pass through', async () => {
    const box = sandbox();
    const result = await box.run('loop-run a --', ['sh', '-c', 'tr a-z A-Z; echo oops >&2; exit 7'], {
      input: 'hello',
    });
    expect(result).toMatchObject({ code: 7, stdout: 'HELLO', stderr: 'oops\n' });
    expect(box.finished('a')).toMatchObject([{ status: 'error', exitCode: 7, error: 'exit 7: oops' }]);
  });

  test('it can open /dev/stdout by name, and 2>&1 keeps its order', async () => {
    const script = 'for i in 1 2 3; do echo o$i > /dev/stdout; echo e$i > /dev/stderr; done';
    expect((await sandbox().shell(`loop-run a -- sh -c '${script}' 2>&1 | cat`)).stdout).toBe(
      'o1\ne1\no2\ne2\no3\ne3\n',
    );
  });

  test('it ends when its reader leaves', async () => {
    const box = sandbox();
    expect(await box.shell('loop-run a -- yes | head -n 1')).toMatchObject({ stdout: 'y\n', stderr: '' });
    expect(box.finished('a')).toMatchObject([{ error: expect.stringContaining('SIGPIPE') }]);
  });

  test('a large output arrives whole through a slow reader', async () => {
    const result = await sandbox().shell('loop-run a -- head -c 5000000 /dev/zero | (sleep 0.3; wc -c)');
    expect(result.stdout.trim()).toBe('5000000');
  });

  test("it keeps its caller's folder and time zone, and gets only the secrets that it names", async () => {
    const box = sandbox({
      'loopkeeper.yaml': 'timezone: Asia/Tokyo\njobs: { a: { secrets: [ONE], env: { MODE: 0755 } } }',
      '.env': 'ONE="first secret"\nTWO=second\n',
    });
    const script = 'echo "$PWD|$TZ|$ONE|$TWO|$MODE|$LOOPKEEPER_TIMEOUT_SECONDS"';
    const result = await box.run('loop-run a --', ['sh', '-c', script], {
      cwd: box.root,
      env: { LOOPKEEPER_TIMEOUT_SECONDS: '9' },
    });
    expect(result.stdout).toBe(`${box.root}|UTC|first secret||0755|\n`);
  });
});

test('limits reach the job', async () => {
  const command =
    'echo $LOOPKEEPER_JOB $LOOPKEEPER_TIMEOUT_SECONDS $LOOPKEEPER_MAX_OUTPUT_TOKENS $CLAUDE_CODE_MAX_OUTPUT_TOKENS $LOOPKEEPER_MAX_RUN_USD';
  const box = job({ command, timeoutSeconds: 300, maxOutputTokens: 4096, maxRunUsd: 0.5 });
  expect((await box.run('loop-run a')).stdout).toBe('a 300 4096 4096 0.5\n');
});

test('--quiet shows the output only on failure, and --json shows none', async () => {
  const box = sandbox();
  expect(await box.run('loop-run a --quiet -- echo fine')).toMatchObject({ code: 0, stdout: '', stderr: '' });
  const failed = await box.run('loop-run a --quiet --', ['sh', '-c', 'echo out; echo err >&2; exit 3']);
  expect(failed).toMatchObject({ code: 3, stdout: 'out\n', stderr: 'err\na failed: exit 3: err\n' });
  expect((await box.run('loop-run a --json -- echo fine')).json).toMatchObject({
    job: 'a',
    launch: true,
    status: 'ok',
  });
  expect((await box.run('loopkeeper logs a')).stdout).toBe('fine\n');
  expect((await box.run('loopkeeper logs a --failed')).stdout).toContain('err\n');
});

test('logs keep the start and the end within their size, and only the newest stay', async () => {
  const box = job({ command: 'seq 100000', logs: { maxBytes: 2000, keep: 2 } });
  for (let i = 0; i < 3; i += 1) await box.run('loop-run a --quiet');
  const log = box.read(box.finished('a')[2].log);
  expect(log).toMatch(/^1\n2\n[\s\S]*\[loopkeeper: \d+ bytes left out\][\s\S]*\n100000\n$/);
  expect(log.length).toBeLessThanOrEqual(2000);
  expect(fs.readdirSync(box.at('state/logs/a'))).toHaveLength(2);
});

test('declared output files are filled, and so is the log', async () => {
  const box = job(
    { command: 'echo out; echo err >&2', stdoutFile: 'all.log', stderrFile: 'all.log' },
    { 'all.log': 'old\n' },
  );
  expect(await box.run('loop-run a --quiet')).toMatchObject({ code: 0, stdout: '', stderr: '' });
  expect([box.read('all.log'), box.read(box.finished('a')[0].log)]).toEqual(['old\nout\nerr\n', 'out\nerr\n']);
});

test('--force passes hours, interval and the run cap, is recorded, and passes nothing else', async () => {
  const box = job({ command: 'true', maxDailyRuns: 0, intervalMinutes: 60 });
  expect(await box.run('loop-run a')).toMatchObject({ code: 0, stderr: expect.stringContaining('skipped') });
  await box.run('loop-run a --force');
  box.write('.auto-disabled', '');
  expect((await box.run('loop-run a --force')).stderr).toContain('the kill switch is on');
  expect(box.finished('a')).toMatchObject([{ status: 'ok', forced: true }]);
});

test.each([
  ['a required file that it updates', { command: 'date > out', mustUpdate: 'out' }, 0, { status: 'ok' }],
  [
    'a required file that it leaves',
    { command: 'true', mustUpdate: 'old' },
    1,
    { status: 'error', error: 'it did not update old' },
  ],
  [
    'a failure pattern, even past the log',
    { command: 'seq 9999; echo FATAL x; seq 9999', failWhen: { output: '^FATAL' }, logs: { maxBytes: 1024 } },
    1,
    { status: 'error', error: 'its output matched failWhen: FATAL x' },
  ],
  [
    'an idle pattern, which needs no file',
    { command: 'echo no mail', idleWhen: { output: 'no mail$' }, mustUpdate: 'old' },
    0,
    { status: 'ok', idle: true },
  ],
  ['an idle code', { command: 'exit 3', idleWhen: { exitCodes: 3 } }, 3, { status: 'ok', idle: true }],
  [
    'a code that is not among the failing ones',
    { command: 'exit 1', failWhen: { exitCodes: [2] } },
    1,
    { status: 'ok' },
  ],
  ['a code that is', { command: 'exit 2', failWhen: { exitCodes: [2] } }, 2, { status: 'error' }],
  [
    'a missing program',
    { command: ['no-such-program'] },
    127,
    { status: 'error', error: 'no-such-program: command not found' },
  ],
  ['a file that is no program', { command: ['./old'] }, 126, { status: 'error' }],
  [
    'a missing folder',
    { command: 'true', cwd: 'nowhere' },
    2,
    { status: 'error', error: expect.stringContaining('nowhere does not exist') },
  ],
  [
    'a missing secret',
    { command: 'true', secrets: 'KEY' },
    2,
    { status: 'error', error: expect.stringContaining('KEY is not in') },
  ],
  ['a signal of its own', { command: 'kill -SEGV $$' }, 139, { status: 'error', error: 'killed by SIGSEGV' }],
])('the outcome of %s', async (_name, settings, code, expected) => {
  const box = job(settings, { old: 'x' });
  expect((await box.run('loop-run a')).code).toBe(code);
  expect(box.finished('a')).toMatchObject([expected]);
});

test.each([
  ['loop-run digets', 'Did you mean digest?'],
  ['loop-run ../x -- true', 'cannot name a job'],
  ['loop-run a echo --quiet', 'Put -- between'],
  ['schedule-gate a --at 2026-02-30', 'ISO 8601'],
  ['schedule-gate', 'missing required argument'],
  ['loopkeeper logs digets', 'Did you mean digest?'],
])('"%s" is bad usage', async (line, message) => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { digest: { command: "true" } }' });
  expect(await box.run(line)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
});

test('.env is read as people write it, and a value with two readings is an error', async () => {
  const box = job(
    { command: 'echo $A $B', secrets: ['A', 'B'] },
    { '.env': '\ufeff  # note\r\nexport A=1 # why\r\n   \r\nstray\r\nB="x#y"\r\n' },
  );
  expect((await box.run('loop-run a')).stdout).toBe('1 x#y\n');
  box.write('.env', 'A=1\nB=x# y\n');
  expect(await box.run('loop-run a')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('.env:2: B has a # in it'),
  });
});

test.runIf(fs.existsSync('/dev/full'))('output that cannot be written fails the run', async () => {
  const box = sandbox();
  expect(await box.shell('loop-run a -- echo hi > /dev/full')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('ENOSPC'),
  });
});

test('a hangup with no terminal, as under nohup, does not end the job', async () => {
  expect((await sandbox().run('loop-run a --', ['sh', '-c', 'kill -HUP $PPID; sleep 0.3; echo lived'])).stdout).toBe(
    'lived\n',
  );
});

describe('a job whose output goes to a file', () => {
  test.skipIf(!hasTerminal).each([
    [{ command: 'echo oops >&2; exit 7', stderrFile: '/dev/null' }, 'a failed: exit 7: oops\n'],
    [
      { command: '(echo oops; exit 7) >> a.log 2>&1' },
      'a failed: exit 7: its command sends its output away: >> a.log 2>&1\n',
    ],
  ])('is said to have failed on a terminal, and gives cron nothing to mail: %j', async (settings, screen) => {
    const box = job(settings);
    expect(await onTerminal(box, 'loop-run a')).toMatchObject({ code: 7, screen });
    expect(await box.run('loop-run a')).toMatchObject({ code: 7, stdout: '', stderr: '' });
  });

  test.each([
    [
      'cd . && false >> "a $(date +%Y).log" 2>&1 # why',
      'exit 1: its command sends its output away: >> "a $(date +%Y).log" 2>&1',
    ],
    ['no-such-program 2> errors', expect.stringMatching(/^exit 127: .* a program was not found; .*: 2> errors$/)],
    ['sh -c "exit 126"', expect.stringMatching(/^exit 126: .* could not be run$/)],
    ['echo oops; false 2> errors', 'exit 1: oops'],
    ['true > a 2>&1; false', 'exit 1'],
    ['false 2>&1 > a', 'exit 1'],
    ['false > /dev/stderr 2>&1', 'exit 1'],
    ['false < /dev/null 2> a', 'exit 1: its command sends its output away: 2> a'],
    [['node', '-e', 'process.exit(1)', '--', '-c', 'a 2> b'], 'exit 1'],
  ])('has in its error where its words went, if that is known: %s', async (command, error) => {
    const box = job({ command });
    await box.run('loop-run a');
    expect(box.finished('a')[0].error).toEqual(error);
  });

  test.skipIf(!hasTerminal)("is said to be skipped when its crontab's line is tried again by hand", async () => {
    const box = job({ command: 'true', schedule: '0 0 1 1 *' });
    await box.run('loop-run a --scheduled');
    expect((await onTerminal(box, 'loop-run a --scheduled --quiet')).screen).toMatch(/^a skipped: /);
    expect(await box.run('loop-run a --scheduled')).toMatchObject({ code: 0, stdout: '', stderr: '' });
  });

  test.each([
    [
      'echo hi >> a-$(date +%Y).log 2>&1',
      'nothing. Its command sends output elsewhere: echo hi >> a-$(date +%Y).log 2>&1\n',
    ],
    ['true "a > b" 2>&1 < /dev/null', 'nothing.\n'],
  ])('has an empty log, which says where to look: %s', async (command, ending) => {
    const box = job({ command });
    await box.run('loop-run a');
    expect((await box.run('loopkeeper logs a')).stderr.split('has printed ')[1]).toBe(ending);
  });
});
