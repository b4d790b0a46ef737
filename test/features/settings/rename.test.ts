import fs from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { schedulerState } from '../../../src/adapters/schedulers/crontab/state.ts';
import { runLedger } from '../../../src/core/runs/ledger.ts';
import { experimentLedger } from '../../../src/features/experiments/ledger.ts';
import { allExperiments } from '../../../src/features/experiments/queries.ts';
import { renameInConfig } from '../../../src/features/settings/rename/config.ts';
import { agentBox, loopFile, report } from '../../support/agent.ts';
import { cronbox } from '../../support/cron.ts';
import { schema } from '../../support/features.ts';
import { decide, edit, limitOf, timedOut } from '../../support/proposals.ts';
import { until } from '../../support/sandbox.ts';

const RENAME = 'loopkeeper config set jobs.old-job fresh --rename';
const YAML = `jobs:
  # The first.
  old-job: # mine
    schedule: "0 7 * * *"
    command: echo hello
    timeoutSeconds: 100
    maxDailyRuns: 5
    dailyUsd: 2
  next: { schedule: "0 8 * * *", command: "true", after: [old-job] }
`;

/** Every row of the index. */
async function indexOf(box) {
  const store = await box.store();
  const tables = store.all("SELECT name FROM sqlite_schema WHERE type = 'table'");
  const rows = Object.fromEntries(tables.map(({ name }) => [name, store.all(`SELECT * FROM ${name}`)]));
  store.close();
  return rows;
}

async function expectAllMoved(box, old) {
  const live = await indexOf(box);
  for (const file of ['loop.db', 'loop.db-wal', 'loop.db-shm']) box.remove(`state/${file}`);
  expect(await indexOf(box)).toEqual(live);
  const { heads: _heads, renames: _renames, ...rest } = live;
  expect(JSON.stringify(rest)).not.toMatch(new RegExp(`"(job|target|subject|source|filedBy)\\\\?":\\\\?"${old}`));
  expect((await box.run('loopkeeper verify')).code).toBe(0);
}

test('a job takes its runs, spend, caps, tuned limit, logs, pause, followers and line with it', async () => {
  const box = cronbox({ 'loopkeeper.yaml': YAML });
  await box.run('loopkeeper crontab --install');
  await box.seed('old-job', [90, timedOut(100), timedOut(100), timedOut(100)], { at: Date.now() - 1000 });
  const { applied } = await decide(box, edit('old-job', 100, 150));
  await box.run('loop-run old-job');
  const call = { job: 'old-job', call: 'c', startedAt: new Date().toISOString(), billing: 'api', durationMs: 1 };
  (await box.store()).append(runLedger, {
    type: 'call.finished',
    ...call,
    status: 'ok',
    realUsd: 1.5,
    cost: 'reported',
  });
  const gate = async (job) =>
    JSON.stringify((await box.run(`schedule-gate ${job} --json`)).json).replaceAll(job, 'JOB');
  const [asItStood, table, ledger] = [await gate('old-job'), box.tab(), box.read('state/runs.jsonl')];
  expect(asItStood).toMatch(/daily-runs/);
  await box.run('loopkeeper pause old-job');

  const before = box.snapshot();
  expect((await box.run(`${RENAME} --dry-run`)).stdout).toContain('Would rename old-job to fresh, with its 5 runs');
  expect(box.snapshot()).toEqual(before);
  expect(await box.run(RENAME)).toMatchObject({ code: 0, stderr: '' });

  expect(box.read('loopkeeper.yaml')).toBe(YAML.replaceAll('old-job', 'fresh'));
  expect(box.tab()).toBe(table.replace('old-job', 'fresh'));
  expect(await schedulerState(await box.store())).toBe('current');
  expect(box.read('state/runs.jsonl').startsWith(ledger)).toBe(true);
  expect(await gate('fresh')).toContain('paused');
  await box.run('loopkeeper resume fresh');
  expect(await gate('fresh')).toBe(asItStood);
  expect(await limitOf(box, 'fresh')).toBe(150);
  expect((await box.run('loopkeeper logs fresh')).stdout).toContain('hello');
  expect((await box.run('loopkeeper spend')).stdout).toMatch(/fresh .*\$1\.50/);
  expect((await box.run('loopkeeper status')).stdout).not.toMatch(/^old-job/m);
  expect((await box.run('loop-run next')).code).toBe(0);
  expect(box.finished('next')).toHaveLength(1);
  await expectAllMoved(box, 'old-job');

  expect((await box.run(`${RENAME} --json`)).json.changed).toBe(false);
  expect((await box.run(`loopkeeper undo ${applied[0].id}`)).code).toBe(0);
  expect(await limitOf(box, 'fresh')).toBe(100);
});

test('it can be renamed back, and the old name can go to another job', async () => {
  const box = cronbox({ 'loopkeeper.yaml': YAML });
  const runsOf = async (job) => (await box.store()).all('SELECT id FROM runs WHERE job = ?', job).length;
  await box.seed('old-job', [1, 2]);
  await box.run(RENAME);
  await box.run('loopkeeper config set jobs.fresh old-job --rename');
  expect([box.read('loopkeeper.yaml'), await runsOf('old-job')]).toEqual([YAML, 2]);
  await box.run(RENAME);
  await box.run('loop-run old-job -- true');
  box.remove('state/loop.db');
  expect([await runsOf('fresh'), await runsOf('old-job')]).toEqual([2, 1]);
});

test('a job whose key was edited by hand gets its history afterwards', async () => {
  const box = cronbox({ 'loopkeeper.yaml': YAML });
  await box.run('loop-run old-job');
  box.write('loopkeeper.yaml', YAML.replaceAll('old-job', 'fresh'));
  await box.run('loop-run fresh');
  box.write('loopkeeper.yaml', YAML.replace('old-job', 'fresh'));
  expect((await box.run(RENAME)).code).toBe(0);
  expect(box.jobs().next.after).toEqual(['fresh']);
  expect((await indexOf(box)).totals).toEqual([{ job: 'fresh', runs: 2, errors: 0, timeouts: 0 }]);
  expect(fs.readdirSync(box.at('state/logs/fresh'))).toHaveLength(2);
  await expectAllMoved(box, 'old-job');
});

test('an imported job is still known as imported, and its import can be undone', async () => {
  const table = '@daily date >> log\n';
  const box = cronbox({}, table);
  await box.run('loopkeeper import crontab --yes');
  await box.run('loopkeeper config set jobs.date clock --rename');
  expect((await box.run('loopkeeper crontab --install --json')).json.changed).toBe(false);
  expect(box.fire('.cjs clock').code).toBe(0);
  await box.run('loopkeeper import crontab --yes --remove');
  expect([box.tab(), box.jobs()]).toEqual([table, {}]);
});

test("the operator's own lines follow, in a file too, and another workspace's do not", async () => {
  const box = cronbox({ cron: '@daily date\n' });
  await box.run('loopkeeper import crontab cron --in-place --yes');
  const table = `@hourly loop-run --home ${box.home} 'date' -- date\n@daily loop-run date --home /elsewhere\n`;
  box.setTab(table);
  await box.run('loopkeeper config set jobs.date clock --rename --crontab cron');
  expect(box.tab()).toBe(table.replace("'date'", 'clock'));
  box.fire('.cjs clock', box.read('cron'));
  expect(box.finished('clock')).toHaveLength(1);
  await box.run('loopkeeper import crontab cron --yes --remove');
  expect(box.read('cron')).toBe('@daily date\n');
});

test('an agent loop keeps its notes', async () => {
  const { box, play } = await agentBox({ 'loops/old-job.md': loopFile() }, 'trustedTasks: [old-job]');
  await play('loop-run old-job', [report('All is well.', 'Mind the cache.')]);
  expect((await box.run(RENAME)).code).toBe(0);
  expect(fs.readdirSync(box.at('loops'))).toEqual(['fresh.md']);
  const { requests } = await play('loop-run fresh', [report('Still well.')]);
  expect(JSON.stringify(requests[0])).toContain('Mind the cache.');
  await expectAllMoved(box, 'old-job');
});

test('an experiment goes on measuring it', async () => {
  const box = cronbox({ 'loopkeeper.yaml': YAML });
  const design = (job) => ({
    metric: { name: `${job}.costUsd`, better: 'lower', source: 'runs', job, measure: 'costUsd' },
    proposal: { cron: job, field: 'timeoutSeconds' },
    subject: `${job} timeoutSeconds`,
  });
  const event = { type: 'experiment.designed', id: 'e', hypothesis: 'h', ...design('old-job') };
  (await box.store()).append(experimentLedger, event);
  await box.run(RENAME);
  expect(allExperiments(await box.store())).toMatchObject([design('fresh')]);
});

test.each([
  ['old-jb fresh', 'Did you mean old-job'],
  ['old-job next', 'There is a job named next'],
  ['old-job NEXT', 'There is a job named next'],
  ['old-job gone', 'history of another job'],
  ['old-job budget-audit', 'name is fixed'],
  ['old-job a/b', 'cannot name a job'],
])('%s is refused', async (names, why) => {
  const box = cronbox({ 'loopkeeper.yaml': YAML });
  await box.seed('gone', [1]);
  const before = box.read('state/runs.jsonl');
  const result = await box.run(`loopkeeper config set ${names} --rename`);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(why) });
  expect([box.read('loopkeeper.yaml'), box.read('state/runs.jsonl')]).toEqual([YAML, before]);
});

test('not while it runs or has left something running, nor from inside a job', async () => {
  const box = cronbox({ 'loopkeeper.yaml': YAML });
  const wait = 'touch began; until [ -e go ]; do sleep 0.1; done';
  const run = box.run('loop-run old-job --', ['sh', '-c', wait]);
  await until(() => box.exists('began'));
  expect(await box.run(RENAME)).toMatchObject({ code: 1, stderr: expect.stringContaining('is running') });
  box.write('go', '');
  await run;
  box.remove('go');
  await box.run('loop-run old-job --', ['sh', '-c', `(${wait}) > /dev/null 2>&1 &`]);
  const { stderr } = await box.run(RENAME);
  box.write('go', '');
  expect(stderr).toContain('has left something running');
  expect((await box.shell(`loop-run other -- ${RENAME}`)).stderr).toContain('only the operator');
  expect(box.read('loopkeeper.yaml')).toBe(YAML);
});

test('a crontab that cannot be written changes nothing, and an attempt that was cut short is finished', async () => {
  const box = cronbox({ 'loopkeeper.yaml': YAML });
  await box.run('loopkeeper crontab --install');
  await box.run('loop-run old-job');
  box.write('../fail-write', '');
  expect((await box.run(RENAME)).code).toBe(3);
  expect([box.read('loopkeeper.yaml'), box.ledger('runs', { type: 'job.renamed' })]).toEqual([YAML, []]);
  box.remove('../fail-write');

  // All but the last write.
  await box.run(RENAME);
  box.write('loopkeeper.yaml', YAML);
  expect((await box.run(RENAME)).code).toBe(0);
  expect(Object.keys(box.jobs())).toEqual(['fresh', 'next']);
  expect(box.ledger('runs', { type: 'job.renamed' })).toHaveLength(1);
});

test('every setting that names the job follows, under an anchor too', () => {
  const config = (a, ...also) => `jobs:
  ${a}: &shared { timeoutSeconds: 5 }
  b: { <<: *shared, after: ${a} }
policy: { cron_edit: { targets: { ${a}: block } }, memory: { targets: { a: auto } } }
trustedTasks: [b, ${a}]
trust:
  domains:
    limits: { kinds: cron_edit, targets: [${a}] }
    notes: { kinds: memory, targets: [a] }
    all: { targets: [${[...also, a]}] }
spawn: { kinds: { helper: { loop: ${a} } } }
`;
  expect(parse(renameInConfig(config('a'), 'x.yaml', schema, { from: 'a', to: 'z' }))).toEqual(parse(config('z', 'a')));
});
