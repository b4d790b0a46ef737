// Any mix of proposals, runs, decisions, operator edits and crashes, against real ledgers and a host in memory.
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { configuredHost } from '../../../src/adapters/hosts/hosts.ts';
import { Problem } from '../../../src/base/errors.ts';
import { actionLedger } from '../../../src/core/actions/ledger.ts';
import { approve, deny, undo } from '../../../src/core/actions/operator.ts';
import { allActions } from '../../../src/core/actions/queries.ts';
import { limitsOf } from '../../../src/core/jobs/limits.ts';
import { runLedger } from '../../../src/core/runs/ledger.ts';
import { verifyWorkspace } from '../../../src/features/proofs/verify.ts';
import { proposalApply } from '../../../src/features/proposal-apply/apply.ts';
import { features } from '../../support/features.ts';
import { block, edit, FILE } from '../../support/proposals.ts';
import { sandbox } from '../../support/sandbox.ts';

vi.mock('../../../src/adapters/hosts/hosts.ts');
afterEach(() => vi.resetAllMocks());

const DAILY = 3;
const job = fc.constantFrom('ours', 'theirs');
const crash = fc.oneof(fc.constant(undefined), fc.record({ write: fc.nat(2), lands: fc.boolean() }));
const steps = fc.array(
  fc.oneof(
    {
      weight: 5,
      arbitrary: fc.record({
        do: fc.constant('propose'),
        job,
        times: fc.constantFrom(0, 0.3, 0.5, 1.05, 2, 2, 2, 9, 200),
        stale: fc.constantFrom(false, false, false, true),
        crash,
      }),
    },
    { weight: 4, arbitrary: fc.record({ do: fc.constant('run'), job, needs: fc.constantFrom(5, 5, 45, 500, 1e6) }) },
    { weight: 2, arbitrary: fc.record({ do: fc.constant('apply'), crash }) },
    { weight: 2, arbitrary: fc.record({ do: fc.constantFrom('approve', 'deny', 'undo'), pick: fc.nat(), crash }) },
    { weight: 1, arbitrary: fc.record({ do: fc.constant('edit'), job, value: fc.constantFrom(61, 307, 9001) }) },
    { weight: 1, arbitrary: fc.record({ do: fc.constantFrom('lose the index', 'tear a line', 'wait a week') }) },
  ),
  { minLength: 10, maxLength: 30, size: 'max' },
);

async function play(script, seen) {
  const box = sandbox({ [FILE]: '' });
  let now = Date.parse('2026-03-02T00:00:00Z');
  const declared = { ours: 61, theirs: 61 };
  const hosted = {
    host: 'openclaw',
    jobId: 'id',
    job: 'theirs',
    enabled: true,
    timeoutSeconds: 61,
    defaultTimeoutSeconds: 3600,
  };
  const hostRuns = [];
  const writeConfig = () =>
    box.write(
      'loopkeeper.yaml',
      `timezone: UTC\njobs: { ours: { timeoutSeconds: ${declared.ours} } }\npolicy: { cron_edit: { cuts: auto, daily: ${DAILY} } }`,
    );

  async function open(use) {
    const store = await box.store({ now: () => now });
    try {
      return await use(store);
    } finally {
      store.close();
    }
  }
  const live = (name) =>
    name === 'ours' ? open((store) => limitsOf(store, 'ours').timeoutSeconds) : hosted.timeoutSeconds;

  /** The process dies at its nth write to the action ledger or the host, just before or just after it lands. */
  function command(dies, run) {
    let [writes, dead] = [0, false];
    const write = (effect) => {
      const fatal = !dead && writes++ === dies?.write;
      if (!dead && (!fatal || dies.lands)) effect();
      dead ||= fatal;
      if (dead) throw new Problem('killed', 137);
    };
    vi.mocked(configuredHost).mockReturnValue({
      name: 'openclaw',
      jobs: async () => [{ ...hosted }],
      runs: async () => hostRuns,
      leftOut: { skips: [], jobs: [] },
      async setTimeout(_job, seconds) {
        write(() => Object.assign(hosted, { timeoutSeconds: seconds }));
        return { ...hosted };
      },
    });
    return open(async (store) => {
      const append = (ledger, ...events) =>
        ledger === actionLedger ? write(() => store.append(ledger, ...events)) : store.append(ledger, ...events);
      await run({ ...store, append }).catch((error) => expect(error).toBeInstanceOf(Problem));
    });
  }

  writeConfig();
  for (const step of [
    { do: 'run', job: 'ours', needs: 5 },
    { do: 'run', job: 'theirs', needs: 5 },
    ...script,
    { do: 'apply' },
  ]) {
    now += 60_000;
    if (step.do === 'propose') {
      const old = (await live(step.job)) + Number(step.stale);
      // Even, where the operator's values are odd, so that the two can be told apart.
      box.append(
        FILE,
        block([edit(step.job, old, 2 * Math.round((old * step.times) / 2))], new Date(now).toISOString()),
      );
    }
    if (step.do === 'propose' || step.do === 'apply') await command(step.crash, proposalApply);
    if (step.do === 'run') {
      const limit = await live(step.job);
      const outcome = { status: step.needs > limit ? 'timeout' : 'ok', durationMs: 1000 * Math.min(step.needs, limit) };
      const run = {
        type: 'run.finished',
        job: step.job,
        run: `r${now}`,
        startedAt: new Date(now).toISOString(),
        ...outcome,
      };
      if (step.job === 'theirs') hostRuns.push({ ...run, host: 'openclaw', jobId: 'id' });
      else await open((store) => store.append(runLedger, { ...run, limits: { timeoutSeconds: limit } }));
    }
    if (['approve', 'deny', 'undo'].includes(step.do)) {
      const wanted = step.do === 'undo' ? ['applied', 'kept'] : ['pending'];
      const actions = (await open(allActions)).filter(({ state }) => wanted.includes(state));
      const id = actions[step.pick % actions.length]?.id;
      if (id) await command(step.crash, (store) => ({ approve, deny, undo })[step.do](store, id));
    }
    if (step.do === 'edit') {
      declared[step.job] = step.value;
      if (step.job === 'theirs') hosted.timeoutSeconds = step.value;
      writeConfig();
      // Whatever was on probation or in flight, an apply with no new proposal for the job leaves the operator's value.
      const before = box.ledger('auto-action-log', { type: 'action.applied' }).length;
      const changed = (await live(step.job)) === step.value;
      await command(undefined, proposalApply);
      const since = box.ledger('auto-action-log', { type: 'action.applied' }).slice(before);
      if (changed && !since.some(({ target, old }) => target === step.job && old === step.value))
        expect(await live(step.job)).toBe(step.value);
    }
    if (step.do === 'lose the index') box.remove('state/loop.db');
    if (step.do === 'tear a line') box.append('state/auto-action-log.jsonl', '{"v":1,"se');
    if (step.do === 'wait a week') now += 7 * 86_400_000;
  }

  const lines = box.ledger('auto-action-log');
  const applied = lines.filter(({ type }) => type === 'action.applied');
  const automatic = applied.filter(({ by }) => by === 'policy');
  expect(new Set(applied.map(({ id }) => id)).size).toBe(applied.length);
  for (const line of automatic) {
    expect(line.new).toSatisfy((value) => Number.isInteger(value) && value >= 1 && value <= 7200);
    expect(Math.max(line.new / line.old, line.old / line.new)).toBeGreaterThanOrEqual(1.1);
  }
  const actions = await open(allActions);
  const days = actions
    .filter(({ id }) => automatic.some((line) => line.id === id))
    .map(({ appliedAt }) => Math.floor(appliedAt / 86_400_000));
  for (const day of days) expect(days.filter((other) => other === day).length).toBeLessThanOrEqual(DAILY);

  // Each limit is the operator's last value, or the end of an unbroken line of recorded edits that starts there.
  for (const name of ['ours', 'theirs']) {
    const standing = actions.filter(
      ({ target, state }) => target === name && ['applied', 'kept', 'ineffective'].includes(state),
    );
    expect([...standing.map(({ old }) => old), await live(name)]).toEqual([
      declared[name],
      ...standing.map((action) => action.new),
    ]);
  }
  expect(actions.filter(({ intent }) => intent)).toEqual([]);
  expect((await verifyWorkspace({ ...box, features })).filter(({ problem }) => problem)).toEqual([]);
  box.remove('state/loop.db');
  expect(await open(allActions)).toEqual(actions);
  for (const { type } of lines) seen.add(type.replace('action.', ''));
}

test('no sequence takes a limit out of bounds, applies twice or overrides the operator', async () => {
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(steps, (script) => play(script, seen)),
    { seed: 3, numRuns: Number(process.env.LOOPKEEPER_TEST_SEQUENCES ?? 40) },
  );
  // The sequences are worth something only if they reach the hard cases.
  expect([...seen]).toEqual(
    expect.arrayContaining(['applied', 'interrupted', 'reverting', 'rolled_back', 'overridden', 'undone', 'denied']),
  );
}, 600_000);
