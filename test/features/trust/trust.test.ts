import { expect, test } from 'vitest';
import { DAY, HOUR } from '../../../src/base/clock.ts';
import { approve, deny, takeBack, undo } from '../../../src/core/actions/operator.ts';
import { rule } from '../../../src/core/actions/policy.ts';
import { recordSnapshot } from '../../../src/features/equilibrium/snapshot.ts';
import { verifyWorkspace } from '../../../src/features/proofs/verify.ts';
import { proposalApply } from '../../../src/features/proposal-apply/apply.ts';
import { settleTrust, updateTrust } from '../../../src/features/trust/hooks.ts';
import { afterDisuse, afterOutcome, levelAt, modeAt } from '../../../src/features/trust/rules.ts';
import { setTrust, trustScores } from '../../../src/features/trust/scores.ts';
import { asRun } from '../../../src/kit/loop.ts';
import { features, parseConfig } from '../../support/features.ts';
import { command, fileEdit, filing, script } from '../../support/filing.ts';
import { AUTO_NOTES, block, edit, FILE, note } from '../../support/proposals.ts';
import { until } from '../../support/sandbox.ts';

const TERMS = {
  ceiling: 0.9,
  thresholds: { allow: 0.8, allow_if_mandated: 0.6, warn: 0.4, escalate: 0.1 },
  loosest: 'allow',
};
const NOON = Date.parse('2026-03-02T12:00:00Z');

/** One domain, `ops`, whose kinds the policy would let through. */
async function trusting(ops = {}, more = {}, files = {}) {
  const domain = { kinds: ['command', 'file_edit', 'memory', 'cron_edit'], ...ops };
  const policy = { ...AUTO_NOTES.policy, command: { default: 'auto' }, file_edit: { default: 'auto' } };
  const world = await filing({ policy, trust: { domains: { ops: domain } }, ...more }, files);
  world.clock.now = NOON;
  return { ...world, score: () => trustScores(world.store)[0].score };
}

test.each([
  [0.5, 'kept', 0.52],
  [0.88, 'kept', 0.9],
  [0.89, 'kept', 0.9],
  [0.9, 'kept', 0.9],
  [0.5, 'failed', 0.4],
  [0.5, 'rolled_back', 0.4],
  [0.5, 'undone', 0.4],
  [0.1, 'failed', 0],
  [0.09, 'failed', 0],
])('%d, then %s, is %d', (score, outcome, expected) => expect(afterOutcome(score, outcome, TERMS)).toBe(expected));

test.each([
  [0.5, 0, 0.5],
  [0.5, 1, 0.49],
  [0.5, 40, 0.1],
  [0.5, 41, 0.1],
  [0.05, 3, 0.05],
])('%d after %d unused days is %d', (score, days, expected) => expect(afterDisuse(score, days, TERMS)).toBe(expected));

test.each([
  [0.8, 'allow', 'auto', 'auto'],
  [0.79, 'allow_if_mandated', 'auto', 'draft'],
  [0.6, 'allow_if_mandated', 'auto', 'draft'],
  [0.59, 'warn', 'auto', 'draft'],
  [0.4, 'warn', 'auto', 'draft'],
  [0.39, 'escalate', 'draft', 'draft'],
  [0.1, 'escalate', 'draft', 'draft'],
  [0.09, 'block', 'block', 'block'],
])('by default %d is %s: %s with a mandate and %s without', async (initial, level, mandated, other) => {
  const { store } = await trusting({ initial }, { trustedTasks: 'nightly' });
  const modes = ['nightly', 'other', undefined].map((job) => rule(store, 'command', 'true', { job }).mode);
  expect([trustScores(store)[0].level, ...modes]).toEqual([level, mandated, other, other]);
});

test("a domain's loosest level holds whatever its score, and does not lift a lower one", () => {
  expect([0.9, 0.2].map((score) => levelAt(score, { ...TERMS, loosest: 'warn' }))).toEqual(['warn', 'escalate']);
  expect(modeAt(levelAt(0.9, { ...TERMS, loosest: 'block' }), true)).toBe('block');
});

test.each([
  [{ kinds: 'command', ceiling: 90 }, 'a number from 0 to 1'],
  [{ kinds: 'comand' }, 'kinds'],
  [{ firebreak: 'alow' }, 'allow_if_mandated'],
])('a mistake in a domain is named: %j', (ops, message) => {
  expect(() => parseConfig(JSON.stringify({ trust: { domains: { ops } } }), 'f')).toThrow(message);
});

test('without trust or gates, the ledger and the stages have nothing new', async () => {
  const { box, store, file } = await filing(AUTO_NOTES);
  await undo(store, (await file(note('n', 'Text.'))).id);
  expect(settleTrust(store)).toEqual([]);
  expect(box.read('state/auto-action-log.jsonl')).not.toMatch(/stages|domain|trust/);
  expect(rule(store, 'memory', 'n').stages.map(({ stage }) => stage)).toEqual(['policy', 'daily']);
});

test('a kind with no handler is draft by default, and the missing handler is the reason given', async () => {
  const { why, stages } = rule((await filing()).store, 'calendar_event', 'x');
  expect([why, stages.find(({ stage }) => stage === 'policy').why]).toEqual([
    'loopkeeper cannot carry out an action of the kind calendar_event',
    'policy.calendar_event.default is draft by default',
  ]);
});

const gate = (type, more) => ({
  equilibrium: {
    dimensions: { sleep: { file: 'sleep.json', value: 'score', ageOf: 'source', maxAgeHours: 1e6 } },
    gates: { tired: { type, dimension: 'sleep', below: 50, kinds: ['command'], ...more } },
  },
});

const OTHER_DOMAIN = {
  ...gate('hard', { domains: ['notes'] }),
  trust: { domains: { ops: { kinds: 'command', initial: 0.9 }, notes: { kinds: 'memory' } } },
};

test.each([
  ['every stage agrees', 0.9, {}, 'applied', 'policy.command.default is auto'],
  ['the policy says draft', 0.9, { policy: {} }, 'pending', 'draft by default'],
  ['the policy says block', 0.9, { policy: { command: { default: 'block' } } }, 'refused', 'is block'],
  ['a hard gate is closed', 0.9, gate('hard'), 'refused', 'hard gate tired is closed'],
  ['an upgrade gate is closed', 0.3, gate('upgrade'), 'refused', 'upgrade gate tired is closed'],
  ['a scope gate is full', 0.9, gate('scope', { most: 0, below: undefined }), 'refused', 'scope gate tired is closed'],
  ['a soft gate is closed', 0.9, gate('soft'), 'applied', 'is auto'],
  ['a tempo gate is closed', 0.9, gate('tempo', { kinds: undefined }), 'applied', 'is auto'],
  ["another domain's gate is closed", 0.9, OTHER_DOMAIN, 'applied', 'is auto'],
  ['trust is low', 0.3, {}, 'pending', 'its firebreak is escalate'],
  ['trust is gone', 0, { policy: {} }, 'refused', 'its firebreak is block'],
  ['the day is used up', 0.9, { policy: { command: { default: 'auto', daily: 0 } } }, 'pending', "of today's 0"],
])('the strictest answer wins when %s', async (_name, initial, config, state, why) => {
  const { store, file } = await trusting({ initial }, config, { 'sleep.json': '{"score": 20}' });
  await recordSnapshot(store);
  expect(await file(command('true'))).toMatchObject({ state, why: expect.stringContaining(why) });
});

test('why, action-gate and trust tell the whole story', async () => {
  const { box, store, file } = await trusting({}, gate('soft'), { 'sleep.json': '{"score": 20}' });
  await recordSnapshot(store);
  const { id } = await file(command('false'));
  await expect(approve(store, id)).rejects.toThrow('exited 1');
  const at = ['--at', '2026-03-02T13:00Z'];
  const [why, check, history, set] = await Promise.all(
    [`why ${id}`, 'action-gate check command false', 'trust history ops', 'trust set ops 0.91'].map((line) =>
      box.run(`loopkeeper ${line}`, at),
    ),
  );
  expect(why.stdout).toMatch(
    /pending: .*\n.*kill-switch says auto.*\n.*policy says auto.*\n.*gate says auto: .*advises against.*\n.*firebreak says draft.*\n.*daily says auto[\s\S]*approved by the operator[\s\S]*failed: it exited 1[\s\S]*trust in ops: 0.30 → 0.20/,
  );
  expect([check.code, check.stdout]).toEqual([1, 'draft\n']);
  expect(check.stderr.match(/^\S+/gm)).toEqual(['kill-switch', 'policy', 'gate', 'firebreak', 'daily']);
  expect(history.stdout).toMatch(/ops +0.20 +0.90 +escalate +warn after 10 kept actions[\s\S]*0.30 → 0.20 +failed/);
  expect(set).toMatchObject({ code: 2, stderr: expect.stringContaining('from 0 to 0.9') });
});

test('a mandate comes from the run that files, and at warn the operator is told', async () => {
  const more = { trustedTasks: ['nightly'], notify: { command: 'cat >> "$HOME/sent"' } };
  const { box, store, clock, file } = await trusting({ initial: 0.5 }, more);
  clock.now = Date.now();
  const lastRun = () => box.ledger('runs', { type: 'run.started' }).at(-1)?.run;
  const during = async (job, entry) =>
    (await asRun(store, job, async () => ({ idle: false, faults: [], action: await file(entry, { run: lastRun() }) })))
      .action;

  const mandated = await during('nightly', command('echo', 'mandated'));
  expect(mandated).toMatchObject({ state: 'applied', filedBy: 'nightly' });
  expect(box.read('../sent')).toContain(`went ahead by itself`);
  const ended = lastRun();
  expect((await file(command('echo', 'ended'), { run: ended, source: 'nightly' })).state).toBe('pending');
  expect((await during('other', command('echo', 'other'))).why).toContain('other is not in trustedTasks');

  const started = box.ledger('runs', { type: 'run.started' }).length;
  const stranger = box.run('loop-run nightly --', ['sh', '-c', 'until [ -e go ]; do sleep 0.05; done']);
  await until(() => box.ledger('runs', { type: 'run.started' }).length > started);
  store.close();
  expect((await file(command('echo', 'borrowed'), { run: lastRun() })).state).toBe('pending');
  box.write('go', '');
  await stranger;

  box.append(
    FILE,
    block([{ ...command('echo', 'label'), filedBy: 'nightly', run: ended }]).replace('"test"', '"nightly"'),
  );
  expect((await proposalApply(store)).events).toMatchObject([{ type: 'action.pending', source: 'nightly' }]);
});

test('an action counts as kept after 24 hours, once, and still costs when it is undone later', async () => {
  const { store, clock, file, score } = await trusting({ initial: 0.8 });
  const [stays, early, ran] = [
    await file(fileEdit('a', '', 'x')),
    await file(fileEdit('b', '', 'x')),
    await file(command('true')),
  ];
  const after = (ms) => {
    clock.now = stays.appliedAt + ms;
    settleTrust(store);
    return score();
  };
  await takeBack(store, early.id, { why: 'harmful' });
  await deny(store, (await file(command('echo'))).id);
  expect([after(24 * HOUR - 1), after(24 * HOUR), after(24 * HOUR + 1), after(25 * HOUR)]).toEqual([
    0.7, 0.72, 0.72, 0.74,
  ]);
  await undo(store, stays.id);
  expect([score(), ran.state]).toEqual([0.64, 'applied']);
});

test.each([
  ['its own time limit', { timeoutSeconds: 0.3 }, 'sleep 600', 0.7],
  ['the kill switch', {}, 'touch .auto-disabled; sleep 600', 0.8],
  ["the kill switch, through its run's wrapper", {}, 'touch .auto-disabled; kill $$', 0.8],
])('what trust is left of 0.8 when a command is ended by %s', async (_name, more, text, left) => {
  const { file, score } = await trusting({ initial: 0.8 });
  expect([(await file(script(text, more))).state, score()]).toEqual(['failed', left]);
});

test('a spawn that the limits turn away costs no trust', async () => {
  const limits = { spawn: { kinds: { scribe: { command: 'cat', maxDailyRuns: 0 } } } };
  const { store, file, current, score } = await trusting({ kinds: 'spawn' }, limits);
  const { id } = await file({ kind: 'spawn', name: 'scribe', content: 'Write.' });
  await expect(approve(store, id)).rejects.toThrow('maxDailyRuns');
  expect([current(id).state, score()]).toEqual(['failed', 0.3]);
});

test('a limit earns its trust from probation and not from time', async () => {
  const { box, store, clock, file, score } = await trusting({ initial: 0.8 }, { jobs: { a: { timeoutSeconds: 60 } } });
  await box.seed('a', [{ at: NOON - HOUR }]);
  store.close();
  expect((await file(edit('a', 60, 90))).state).toBe('applied');
  clock.now += DAY;
  await proposalApply(store);
  expect(score()).toBe(0.8);
  await box.seed('a', Array(10).fill({ at: NOON + HOUR }));
  await proposalApply(store);
  expect(score()).toBe(0.82);
});

test('each unused day is charged once, whether or not upkeep ran on it, across a change of the clocks', async () => {
  async function scoreWithUpkeepOn(days) {
    const { store, clock, file, score } = await trusting(
      { initial: 0.85 },
      {
        timezone: 'America/New_York',
        trust: { keptAfterHours: 1000, domains: { ops: { kinds: 'memory', initial: 0.85 } } },
      },
    );
    for (let day = 0; day <= 10; day += 1) {
      clock.now = NOON + day * DAY;
      if (day === 3) await file(note('n', 'Used.'));
      if (days.includes(day)) for (const _twice of [1, 2]) await updateTrust(store);
    }
    return score();
  }
  // Days 1 to 9 are over, and one of them was used.
  for (const days of [[0], [0, 10], [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]])
    expect(await scoreWithUpkeepOn(days)).toBe(0.77);
});

test('a day is charged at its end, and upkeep says so once', async () => {
  const { box, store, clock, score } = await trusting();
  await updateTrust(store);
  clock.now = Date.parse('2026-03-04T00:00:00Z') - 1;
  expect([score(), await updateTrust(store)]).toEqual([0.3, []]);
  clock.now += 1;
  const before = box.snapshot();
  const said = ['Trust in ops went from 0.30 to 0.29, for 1 day without use.'];
  expect(await updateTrust(await box.store({ now: () => clock.now, dryRun: true }))).toEqual([
    said[0].replace('went', 'would go'),
  ]);
  expect(box.snapshot()).toEqual(before);
  expect([await updateTrust(store), await updateTrust(store)]).toEqual([said, []]);
});

test('an action is in the domain that names it most closely, or in none', async () => {
  const domains = {
    files: { kinds: 'file_edit' },
    notes: { kinds: 'file_edit', targets: 'notes/' },
    git: { kinds: 'command', targets: 'git gc' },
  };
  const { store } = await filing({ trust: { domains } });
  const asked = [
    ['file_edit', 'notes/a'],
    ['file_edit', 'b'],
    ['command', 'git gc'],
    ['command', 'git push'],
  ];
  expect(asked.map(([kind, target]) => rule(store, kind, target).domain)).toEqual(['notes', 'files', 'git', undefined]);
});

test('approval does not pass block; the operator, and no job, can lift it', async () => {
  const { box, store, file } = await trusting();
  const { id } = await file(command('true'));
  setTrust(store, 'ops', 0, 'a scare');
  await expect(approve(store, id)).rejects.toThrow('its firebreak is block');
  expect(() => setTrust({ ...store, env: { ...box.env, LOOPKEEPER_RUN_ID: 'r' } }, 'ops', 0.9)).toThrow(
    'only the operator',
  );
  expect(() => setTrust(store, 'opz', 0.3)).toThrow('Did you mean ops?');
  setTrust(store, 'ops', 0.3);
  expect((await approve(store, id)).state).toBe('applied');
});

test('in 90 days a domain earns automatic approval, loses it after failures, and never passes its ceiling', async () => {
  const { box, store, clock, file, score } = await trusting({ ceiling: 0.85 });
  let days = '';
  for (let day = 0; day < 90; day += 1) {
    clock.now = NOON + day * (DAY + 2000);
    // Upkeep misses a night in three, and nothing at all runs from day 70 to day 79.
    if (day >= 70 && day < 80) {
      days += '.';
      continue;
    }
    if (day % 3 > 0) await updateTrust(store);
    const filed = await file(day === 40 || day === 41 ? command('false', String(day)) : fileEdit(`f${day}`, '', 'x'));
    if (filed.state === 'pending')
      await approve(store, filed.id).catch((error) => expect(error.message).toContain('exited 1'));
    days += { pending: 'w', applied: 'A', failed: 'F' }[filed.state];
  }
  const stretches = days.match(/(.)\1*/g).map((run) => `${run[0]}${run.length}`);
  expect(stretches).toEqual(['w25', 'A15', 'F1', 'w9', 'A20', '.10', 'w2', 'A8']);
  const scores = box.ledger('auto-action-log', { type: 'trust.changed' }).map(({ to }) => to);
  expect([Math.max(...scores), score()]).toEqual([0.85, 0.85]);

  store.close();
  box.remove('state/loop.db');
  expect(score()).toBe(0.85);
  expect((await verifyWorkspace({ ...box, features })).filter(({ problem }) => problem)).toEqual([]);
});
