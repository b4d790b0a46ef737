// A guard fails closed, and only over what it guards.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import Database from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { flaws } from '../support/ledgers.ts';
import { meteredWorld } from '../support/metered.ts';
import { isRunning, ROOT, sandbox, until } from '../support/sandbox.ts';

const RUNS = 'state/runs.jsonl';

const JOBS = {
  plain: { command: 'echo ran' },
  slow: { command: 'touch began; sleep 300', timeoutSeconds: 1 },
  counted: { command: 'echo ran', maxDailyRuns: 9 },
  agent: { command: 'echo ran; false && claude -p x; true' },
  paid: { command: 'echo ran', maxRunUsd: 1 },
};

async function workspace(more = {}) {
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify({ budget: { dailyUsd: 1 }, jobs: JOBS, ...more }) });
  await box.run('loop-run plain');
  return box;
}

/** Each breaks the record, and gives what mends it. One may also give the variables that a command then has. */
const FAULTS = {
  'a damaged run ledger'(box) {
    const whole = box.read(RUNS);
    box.append(RUNS, 'oops\n');
    return { mend: () => box.write(RUNS, whole) };
  },
  'a binding that will not load'(box) {
    box.write(
      'break.cjs',
      "process.dlopen = () => { throw new Error('was compiled against a different Node.js version'); };",
    );
    return { env: { NODE_OPTIONS: `--require ${box.at('break.cjs')}` }, mend() {} };
  },
  'a write lock that cannot be opened'(box) {
    box.remove('state/write.lock');
    fs.mkdirSync(box.at('state/write.lock'));
    return { mend: () => box.remove('state/write.lock') };
  },
};

describe.each(Object.keys(FAULTS))('with %s', (name) => {
  test('a job with no limit on record runs, the others do not, and its run is merged later', async () => {
    const box = await workspace();
    const { env, mend } = FAULTS[name](box);
    expect(await box.run('loop-run plain', { env })).toMatchObject({
      code: 0,
      stdout: 'ran\n',
      stderr: expect.stringContaining('recorded later'),
    });
    expect((await box.run('loop-run slow', { env })).code).toBe(124);
    for (const job of ['counted', 'agent', 'paid'])
      expect(await box.run(`loop-run ${job}`, { env })).toMatchObject({ code: 3, stdout: '' });
    mend();
    await box.run('schedule-gate plain');
    await box.run('schedule-gate plain');
    expect([box.finished('plain').length, box.finished('slow').map(({ status }) => status)]).toEqual([2, ['timeout']]);
    expect([
      box.ledger('runs', { type: 'run.started' }).length,
      await flaws(box.home),
      box.exists('state/aside'),
    ]).toEqual([3, [], false]);
  });

  test('it still has its lock and the kill switch', async () => {
    const box = await workspace();
    const { env } = FAULTS[name](box);
    const running = box.run('loop-run long --', ['sh', '-c', 'touch began; sleep 300'], { env });
    await until(() => box.exists('began'));
    expect((await box.run('loop-run long -- echo ran', { env })).stderr).toContain('already running');
    box.write('.auto-disabled', '');
    expect((await running).stderr).toContain('kill switch');
    expect((await box.run('loop-run plain', { env })).stdout).toBe('');
  });
});

test('a job with no limit does not wait for a writer that has stopped', async () => {
  const box = await workspace();
  const lock = new Database(box.at('state/write.lock')).exec('BEGIN IMMEDIATE');
  onTestFinished(() => void lock.close());
  expect(await box.run('loop-run plain')).toMatchObject({
    code: 0,
    stdout: 'ran\n',
    stderr: expect.stringContaining('for 5 s'),
  });
});

test('without the record, a frequent tick runs a slot once, and the gate still answers', async () => {
  const box = await workspace({
    jobs: { ...JOBS, daily: { command: 'echo ran', schedule: `${new Date().getUTCMinutes()} * * * *` } },
  });
  FAULTS['a damaged run ledger'](box);
  const ticks = [await box.run('loop-run daily --if-due'), await box.run('loop-run daily --if-due')];
  expect(ticks.map(({ stdout }) => stdout)).toEqual(['ran\n', '']);
  expect([(await box.run('schedule-gate plain')).json, (await box.run('schedule-gate counted')).code]).toMatchObject([
    { launch: true, spend: null },
    3,
  ]);
});

test('the end of a run that the ledger cannot take is merged later, and is no orphan', async () => {
  const box = await workspace();
  expect((await box.run('loop-run a --', ['sh', '-c', `cp ${RUNS} whole; echo oops >> ${RUNS}; exit 4`])).code).toBe(4);
  box.write(RUNS, box.read('whole'));
  await box.run('schedule-gate a');
  expect(box.finished('a')).toMatchObject([{ status: 'error', exitCode: 4 }]);
});

test('the message for a broken binding has the folder and the Node to mend it with', async () => {
  const box = await workspace();
  const { stderr } = await box.run('loopkeeper runs', FAULTS['a binding that will not load'](box));
  expect(stderr).toContain(`cd ${ROOT} && PATH=${path.dirname(process.execPath)}:"$PATH" npm rebuild better-sqlite3`);
});

test.each(['tasks', 'auto-action-log', 'loops', 'spawns', 'experiments', 'equilibrium'])(
  'a damaged %s ledger stops no job, and the watchdog names it',
  async (name) => {
    const box = await workspace();
    box.write(`state/${name}.jsonl`, '\n');
    expect(await box.run('loop-run counted')).toMatchObject({ code: 0, stdout: 'ran\n', stderr: '' });
    expect(box.finished('counted')).toHaveLength(1);
    expect((await box.run('loopkeeper task list')).code).toBe(name === 'tasks' ? 3 : 0);
    expect(await box.run('freshness-watchdog')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`${name}.jsonl:1`),
    });
  },
);

test('the report and the server open on a damaged ledger', async () => {
  const box = await workspace();
  FAULTS['a damaged run ledger'](box);
  expect((await box.run('loopkeeper report --html')).stdout).toMatch(/A ledger is damaged.*runs\.jsonl:3.*plain/s);
  const server = box.run('loopkeeper serve --port 0');
  await until(() => server.output.stdout.includes('Serving'));
  expect(server.output.stderr).toContain('runs.jsonl:3');
});

test('a last line of any length is set aside', async () => {
  const box = await workspace();
  fs.truncateSync(box.at(RUNS), box.read(RUNS).length + (40 << 20));
  expect((await box.run('loop-run counted')).stderr).toContain('set aside');
  expect([fs.statSync(box.at(`${RUNS}.torn`)).size, await flaws(box.home)]).toEqual([(40 << 20) + 1, []]);
});

test.each([
  ['a truncated ledger', (box) => box.write(RUNS, '')],
  ['a truncated ledger and no index', (box) => [box.write(RUNS, ''), box.remove('state/loop.db')]],
  ['a state folder that has gone', (box) => box.remove('state')],
])('after %s, paid work waits until the operator says to go on', async (_name, lose) => {
  const box = await workspace({ notify: { command: 'cat >> "$HOME/told"' } });
  await box.run('loop-run paid');
  lose(box);
  for (const job of ['paid', 'agent'])
    expect(await box.run(`loop-run ${job}`)).toMatchObject({
      stdout: '',
      stderr: expect.stringContaining('runs.jsonl.altered'),
    });
  expect((await box.run('loop-run plain')).stdout).toBe('ran\n');
  await until(() => box.exists('../told') && box.read('../told').includes('Paid work'));
  box.remove(`${RUNS}.altered`);
  expect((await box.run('loop-run paid')).stdout).toBe('ran\n');
});

test('a job that was not known to pay has its calls refused meanwhile', async () => {
  const { box, start, provider } = await meteredWorld();
  const first = await start();
  await first.call('chat');
  await first.finish();
  box.remove('state');
  const second = await start();
  expect(await second.call('chat')).toMatchObject({
    status: 400,
    text: expect.stringContaining('lost some of its record'),
  });
  expect([(await second.finish()).code, provider.bill.calls]).toEqual([1, 1]);
});

test('a restore is no loss', async () => {
  const box = await workspace({ budget: { dailyUsd: 9 }, backup: { dir: '../backups' } });
  await box.run('workspace-upkeep');
  await box.run('loop-run paid');
  expect((await box.run('loopkeeper restore ../backups --force')).code).toBe(0);
  expect((await box.run('loop-run paid')).stdout).toBe('ran\n');
});

test('a new default workspace is announced, once', async () => {
  const box = sandbox();
  const run = () => box.run('loop-run a --quiet -- true', { env: { LOOPKEEPER_HOME: undefined } });
  expect([(await run()).stderr, (await run()).stderr]).toEqual([
    expect.stringContaining(`new workspace at ${box.root}/.loopkeeper`),
    '',
  ]);
});

test.runIf(process.getuid() === 0)(
  "all that root's commands make in another user's workspace is that user's",
  async () => {
    const box = sandbox({
      'loopkeeper.yaml': 'backup: { dir: ../backups }\nbudget: { dailyUsd: 1 }',
      'bin/claude': '#!/bin/sh\necho hello',
    });
    spawnSync('chown', ['-R', '65534:65534', box.root]);
    const lines = [
      ...[
        'loopkeeper init',
        'loop-run a -- claude -p',
        'loopkeeper directives add careful',
        'loopkeeper task new x',
        'loopkeeper seal',
      ],
      ...['loopkeeper config set jobs.a.timeoutSeconds 5', 'loop-run workspace-upkeep', 'freshness-watchdog'],
      ...['loopkeeper restore ../backups --force', 'loopkeeper pause'],
    ];
    for (const line of lines) expect((await box.run(line)).code, line).toBeLessThan(2);
    expect(String(spawnSync('find', [box.root, '-user', '0']).stdout)).toBe('');
  },
);

const REPORTS = '#!/bin/sh\necho ran; echo \'{"costUsd": 5}\' > "$(printenv LOOPKEEPER_USAGE"_FILE")"\n';

test.each([
  ['is damaged', (box) => box.append(RUNS, 'oops\n')],
  ['has gone', (box) => box.remove('state')],
])('a job that only its history shows to be paid waits when that %s', async (_name, harm) => {
  const box = await workspace({ jobs: { quiet: { command: './reports' } } });
  box.write('reports', REPORTS);
  await box.run('loop-run quiet');
  harm(box);
  expect([(await box.run('loop-run quiet')).stdout, (await box.run('schedule-gate quiet --claim')).stdout]).toEqual([
    '',
    '',
  ]);
});

test('what a run cost is kept when the record fails under it', async () => {
  const box = await workspace();
  box.write('reports', `${REPORTS}cp ${RUNS} whole; echo oops >> ${RUNS}`);
  await box.run('loop-run a -- ./reports');
  box.write(RUNS, box.read('whole'));
  expect((await box.run('schedule-gate a')).code).toBe(1);
  expect(box.finished('a')).toMatchObject([{ realUsd: 5 }]);
});

test('a slot that ran without the record does not run again once that is mended', async () => {
  const box = await workspace({
    jobs: { daily: { command: 'echo ran', schedule: `${new Date().getUTCMinutes()} * * * *` } },
  });
  const { mend } = FAULTS['a write lock that cannot be opened'](box);
  expect((await box.run('loop-run daily --if-due')).stdout).toBe('ran\n');
  mend();
  expect((await box.run('loop-run daily --if-due')).stdout).toBe('');
});

test('without the record, the kill switch ends a job whose wrapper has died', async () => {
  const box = await workspace();
  FAULTS['a damaged run ledger'](box);
  await box.run('loop-run a --', [
    'sh',
    '-c',
    'echo $$ > pid; until grep -q leader state/locks/a.lock; do :; done; kill -9 $PPID; sleep 300',
  ]);
  expect(isRunning(box.read('pid'))).toBe(true);
  await box.run('loopkeeper pause');
  expect(isRunning(box.read('pid'))).toBe(false);
});
