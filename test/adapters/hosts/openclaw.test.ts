import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { readJobsFile } from '../../../src/adapters/hosts/openclaw/files.ts';
import { readJob } from '../../../src/adapters/hosts/openclaw/jobs.ts';
import { readRun } from '../../../src/adapters/hosts/openclaw/runs.ts';
import { hostJob, hostRun, hourly, stateFolder, TIMED_OUT, withGateway } from '../../support/openclaw.ts';
import { decide, edit, limitOf, propose } from '../../support/proposals.ts';
import { DATA, sandbox, until } from '../../support/sandbox.ts';

const apply = async (box) => (await box.run('proposal-apply --json')).json;
const states = (box) => box.ledger('auto-action-log').map(({ type }) => type.replace('action.', ''));

describe.each(['old', 'new'])('the %s generation', (generation) => {
  const gatewayWith = (runs = [10], config = '') =>
    withGateway(generation, [hostJob('a', 60)], hourly('a', runs), config);

  test('a job that times out is raised by its id, and the raise can be undone', async () => {
    const { box, gateway } = gatewayWith(Array(3).fill([61, TIMED_OUT]));
    await box.run('budget-audit');
    const { applied } = await apply(box);
    expect([applied, gateway.limit('a')]).toMatchObject([[{ target: 'name-a', jobId: 'a' }], 120]);
    expect((await box.run('budget-audit --json')).json.applies).toEqual([]);
    await box.run(`loopkeeper undo ${applied[0].id}`);
    expect([gateway.limit('a'), states(box)]).toEqual([60, ['applying', 'applied', 'reverting', 'undone']]);
  });

  test('jobs and runs are read in pages, and archived once', async () => {
    const jobs = Array.from({ length: 250 }, (_, i) => hostJob(`j${i}`, 60));
    const { box, gateway } = withGateway(generation, jobs, hourly('j249', Array(450).fill(10)));
    await box.run('budget-audit');
    expect(gateway.calls()).toHaveLength(2 + 3);
    gateway.change((state) => {
      state.runs = [...state.runs.slice(-300), hostRun('j249', Date.now(), 10)];
    });
    const { jobs: rows } = (await box.run('budget-audit --json')).json;
    expect([gateway.calls().length, rows.find(({ jobId }) => jobId === 'j249').runs]).toEqual([5 + 2 + 1, 451]);
    expect(box.finished('name-j249')).toHaveLength(451);
  });

  test('a gateway that is down is exit 3; its proposal stays open, and our own jobs go on', async () => {
    const { box, gateway } = gatewayWith([10], 'jobs: { ours: { timeoutSeconds: 60 } }');
    await box.seed('ours', [10]);
    gateway.change((state) => Object.assign(state, { down: true }));
    propose(box, edit('name-a', 60, 90), edit('ours', 60, 90));
    expect(await box.run('proposal-apply')).toMatchObject({
      code: 3,
      stderr: expect.stringMatching(/not reachable[\s\S]*1 proposal stays open/),
    });
    expect([(await box.run('budget-audit')).code, await limitOf(box, 'ours')]).toEqual([3, 90]);
    gateway.change((state) => Object.assign(state, { down: false }));
    expect([(await apply(box)).applied.length, gateway.limit('a')]).toEqual([1, 90]);
  });

  test.each([
    ['we are killed between the edit and its record', 'kill-caller', null, ['applying', 'applied'], 90, 1],
    ['the call fails after taking effect', 'fail-after', 0, ['applying', 'applied'], 90, 1],
    ['the call fails', 'fail', 3, ['applying', 'interrupted', 'applying', 'applied'], 90, 2],
    ['the edit is ignored with exit 0', 'ignore', 3, ['applying', 'refused'], 60, 1],
  ])('the record is true when %s', async (_name, onEdit, code, expected, limit, edits) => {
    const { box, gateway } = gatewayWith();
    gateway.change((state) => Object.assign(state, { onEdit }));
    propose(box, edit('a', 60, 90));
    expect((await box.run('proposal-apply')).code).toBe(code);
    gateway.change((state) => Object.assign(state, { onEdit: undefined }));
    expect((await box.run('proposal-apply')).code).toBe(0);
    expect([states(box), gateway.limit('a')]).toEqual([expected, limit]);
    expect(gateway.calls().filter((call) => /cron.(edit|update)/.test(call))).toHaveLength(edits);
  });

  test.each([
    ['is rolled back at the next apply', () => {}, 60, 'rolled_back'],
    [
      "gives way to the operator's value",
      (job) => Object.assign(job.payload, { timeoutSeconds: 25 }),
      25,
      'overridden',
    ],
  ])('a cut that kills a run %s', async (_name, meanwhile, limit, state) => {
    const { box, gateway } = gatewayWith([10], 'policy: { cron_edit: { cuts: auto } }');
    await decide(box, edit('name-a', 60, 30));
    gateway.change(({ jobs, runs }) => [runs.push(hostRun('a', Date.now(), 31, TIMED_OUT)), meanwhile(jobs[0])]);
    await apply(box);
    expect([gateway.limit('a'), states(box).at(-1)]).toEqual([limit, state]);
  });

  test('undoing a first limit unsets it, or sets the default where that cannot be done', async () => {
    const { box, gateway } = withGateway(generation, [hostJob('a', undefined)], hourly('a', [10]));
    const [{ id }] = (await decide(box, edit('name-a', null, 60))).pending;
    await box.run(`loopkeeper approve ${id}`);
    expect(gateway.limit('a')).toBe(60);
    expect([(await box.run(`loopkeeper undo ${id}`)).code, gateway.limit('a')]).toEqual([
      0,
      generation === 'new' ? undefined : 3600,
    ]);
  });
});

test('an approval made while proposal-apply is reading the host stays on probation', async () => {
  const { box, gateway } = withGateway('new', [hostJob('a', 600)], hourly('a', [10]));
  const [{ id }] = (await decide(box, edit('a', 600, 60))).pending;
  box.write('hold', '');
  const slow = box.run('proposal-apply');
  await until(() => box.exists('held'));
  await box.run(`loopkeeper approve ${id}`);
  box.remove('hold');
  await slow;
  expect([gateway.limit('a'), states(box).at(-1)]).toEqual([60, 'applied']);
});

test('a raise that the host does not honour is reported, and not raised again', async () => {
  const { box, gateway } = withGateway('old', [hostJob('a', 60)], hourly('a', [[61, TIMED_OUT]]));
  await decide(box, edit('a', 60, 120));
  gateway.change(({ runs }) => runs.push(...[0, 1, 2].map((i) => hostRun('a', Date.now() + i, 61, TIMED_OUT))));
  expect((await apply(box)).ineffective).toMatchObject([{ why: expect.stringContaining('still die after 61 s') }]);
  expect((await box.run('budget-audit --json')).json.applies).toEqual([]);
});

test('token caps go to review; shared names, borrowed names and jobs that take no limit are not edited', async () => {
  const jobs = [
    hostJob('a', 60, { name: 'twin' }),
    hostJob('b', 60, { name: 'twin' }),
    hostJob('c', 60, { declarationKey: 'skill-collection-review:main' }),
    hostJob('d', 60),
  ];
  const { box, gateway } = withGateway(
    'new',
    jobs,
    hourly('d', [10]),
    'policy: { cron_edit: { targets: { name-d: block } } }',
  );
  const borrowed = edit('harmless', 60, 90, { host: 'openclaw', jobId: 'd' });
  const { pending, refused } = await decide(
    box,
    edit('a', null, 8192, { field: 'maxOutputTokens' }),
    edit('twin', 60, 90),
    edit('c', 60, 90),
    borrowed,
  );
  expect(refused.map(({ why }) => why)).toEqual([
    expect.stringContaining('ids a, b'),
    expect.stringContaining("OpenClaw's own"),
    expect.stringContaining('name-d is block'),
  ]);
  expect(await box.run(`loopkeeper approve ${pending[0].id}`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no token cap'),
  });
  expect(gateway.calls().filter((call) => /cron.(edit|update)/.test(call))).toEqual([]);
});

test('a folder is only read: its changes go to the operator with the command to run', async () => {
  const box = sandbox({
    'loopkeeper.yaml': 'hosts: { openclaw: { dir: claw } }',
    ...stateFolder([hostJob('a', 60)], hourly('a', Array(3).fill([61, TIMED_OUT]))),
  });
  await box.run('budget-audit');
  expect((await apply(box)).pending).toMatchObject([
    { why: expect.stringContaining('openclaw cron edit a --timeout-seconds 120') },
  ]);
  box.write('claw/cron/jobs.json', JSON.stringify({ jobs: [hostJob('a', 120)] }));
  expect((await apply(box)).refused).toMatchObject([{ state: 'superseded' }]);
});

test.each([
  ['cron: job execution timed out (last phase: model-call-started)', 'timeout'],
  ['Error: cron: job execution timed out', 'timeout'],
  ['command timed out', 'timeout'],
  ['LLM request timed out.', 'error'],
  ['session file locked (timeout 10000ms)', 'error'],
])('"%s" is a run that ended in %s', (error, status) => {
  expect(readRun(hostRun('a', 1, 1, { status: 'error', error, errorReason: 'timeout' })).value).toMatchObject({
    status,
  });
});

test.runIf(DATA).each(['2026.5.7', '2026.9.6'])('the captures of %s are read', (version) => {
  const capture = (name) => JSON.parse(fs.readFileSync(`${DATA}/captures/openclaw-${version}/${name}.json`, 'utf8'));
  const jobs = capture('list-all').jobs.map((row) => readJob(row).value);
  expect(jobs.find(({ job }) => job === 'daily-digest')).toMatchObject({
    timeoutSeconds: 120,
    untunable: undefined,
    schedule: { cron: '0 7 * * *' },
  });
  expect(jobs.find(({ job }) => job === 'paused-job')).toMatchObject({
    enabled: false,
    untunable: 'systemEvent jobs take no limit',
  });
  expect(['ok', 'slow', 'err'].map((name) => readRun(capture(`runs-${name}`).entries[0]).value.status)).toEqual([
    'ok',
    'timeout',
    'error',
  ]);
});

test.each([
  ['a missing comma', '{"id": "a" "name": "b"}', /jobs\.json:2: /],
  // Only some releases of Node say where this one is.
  ['a word without quotes', '{"id": a}', /jobs\.json(:2)?: /],
])('%s in jobs.json is never put on another line', (_mistake, job, place) => {
  const box = sandbox({ 'cron/jobs.json': `{"jobs": [\n${job}\n]\n}\n` });
  expect(() => readJobsFile(box.home)).toThrow(place);
});
