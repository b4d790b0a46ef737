import { expect, test } from 'vitest';
import { HOUR } from '../../../src/base/clock.ts';
import { fileAction } from '../../../src/core/actions/file.ts';
import { setOverride } from '../../../src/features/equilibrium/controls.ts';
import { equilibriumGateStatuses, equilibriumGateVerdicts } from '../../../src/features/equilibrium/gates.ts';
import { tempoFactor } from '../../../src/features/equilibrium/queries.ts';
import { recordSnapshot, snapshotForRun } from '../../../src/features/equilibrium/snapshot.ts';
import { anyone, balanced, scoring } from '../../support/equilibrium.ts';
import { parseConfig } from '../../support/features.ts';
import { AUTO_NOTES } from '../../support/proposals.ts';

const EVENT = { kind: 'calendar_event', target: 'Intervals at 6', domain: 'training' };

const modes = (store, action = EVENT) => equilibriumGateVerdicts(store, action).map(({ mode }) => mode);

async function gated(score, gate, dimension) {
  const trust = { domains: { work: { kinds: 'command' }, training: { kinds: 'calendar_event' } } };
  const gates = { g: { dimension: 'sleep', ...gate } };
  const world = await scoring({ sleep: [score, dimension] }, { gates }, { trust });
  await recordSnapshot(world.store);
  return world;
}

test.each([
  [{ type: 'hard', targets: '*' }, 70, ['auto']],
  [{ type: 'hard', targets: '*' }, 69.9, ['block']],
  [{ type: 'hard', targets: '*', below: 50 }, 50, ['auto']],
  [{ type: 'hard', targets: '*', below: 50 }, 49.9, ['block']],
  [{ type: 'hard', targets: '*' }, null, ['draft']],
  [{ type: 'hard', targets: '*', whenUnknown: 'auto' }, null, ['auto']],
  [{ type: 'hard', targets: '*', whenUnknown: 'block' }, null, ['block']],
  [{ type: 'hard', targets: 'interval*at*' }, 0, ['block']],
  [{ type: 'hard', targets: ['intervals', '*at'] }, 0, []],
  [{ type: 'hard', kinds: 'calendar_event', domains: 'work' }, 0, []],
  [{ type: 'hard', domains: 'training' }, 0, ['block']],
  [{ type: 'hard', kinds: 'command' }, 0, []],
  [{ type: 'soft' }, 0, ['auto']],
  [{ type: 'soft' }, null, ['auto']],
  [{ type: 'upgrade' }, 70, ['auto']],
  [{ type: 'upgrade' }, 69.9, ['block']],
  [{ type: 'tempo' }, 0, []],
])('%j at %s answers %j', async (gate, score, expected) => {
  expect(modes((await gated(score, gate)).store)).toEqual(expected);
});

test('an upgrade gate lets changes to what exists through, and a soft gate gives its advice', async () => {
  const tuning = { kind: 'cron_edit', target: 'digest' };
  expect(modes((await gated(0, { type: 'upgrade' })).store, tuning)).toEqual([]);
  expect(equilibriumGateVerdicts((await gated(0, { type: 'soft' })).store, tuning)[0].why).toContain(
    'g advises against it',
  );
});

test.each([
  [{}, 24, 'the last snapshot is over 24 h old'],
  [{ maxAgeHours: 3 }, 3, 'its data has grown too old'],
])('with %j a gate stops trusting its snapshot after %d hours', async (dimension, hours, why) => {
  const { store, clock } = await gated(90, { type: 'upgrade' }, dimension);
  clock.now += hours * HOUR;
  expect(modes(store)).toEqual(['auto']);
  clock.now += 1;
  expect(equilibriumGateVerdicts(store, EVENT)).toMatchObject([{ mode: 'draft', why: expect.stringContaining(why) }]);
});

test('an override moves a gate at once, and each move is logged once', async () => {
  const { store, box, clock } = await gated(10, { type: 'upgrade' });
  await recordSnapshot(store);
  setOverride(store, anyone, 'sleep', 90, { lasts: '1h' });
  expect(modes(store)).toEqual(['auto']);
  clock.now += HOUR;
  expect(modes(store)).toEqual(['block']);
  await recordSnapshot(store);
  const states = box.ledger('equilibrium', { type: 'gate.changed' }).map(({ state }) => state);
  expect(states).toEqual(['closed', 'open', 'closed']);
});

test.each([
  [60, 1],
  [59.9, 0.5],
  [29.9, 0.25],
  [null, 1],
])('at %s the strictest closed tempo gate leaves %d of the alert budget', async (score, factor) => {
  const tempo = { type: 'tempo', dimension: 'a' };
  const gates = { low: { ...tempo, below: 30, factor: 0.25 }, mild: { ...tempo, below: 60 } };
  const { store } = await scoring({ a: score }, { gates });
  await recordSnapshot(store);
  expect(tempoFactor(store, store.config, store.now())).toBe(factor);
});

test('a gate cannot name a domain that is not declared', () => {
  const gates = { g: { type: 'hard', dimension: 'a', domains: 'trainig' } };
  const trust = { domains: { training: { kinds: 'calendar_event' } } };
  const config = JSON.stringify({ equilibrium: { dimensions: { a: { file: 'a' } }, gates }, trust });
  expect(() => parseConfig(config, 'f')).toThrow('Did you mean training?');
});

test('a scope gate caps the items, counting those added since they were exported', async () => {
  const { store, clock, signal } = await balanced(
    {
      dimensions: { goals: { file: 'goals.json', take: 'count' } },
      gates: { focus: { type: 'scope', dimension: 'goals', most: 3, kinds: 'memory' } },
    },
    { 'goals.json': '[{}, {}]' },
    AUTO_NOTES,
  );
  const add = async (name) => {
    clock.now += 1000;
    await recordSnapshot(store);
    return fileAction(store, { kind: 'memory', name, content: `Pursue ${name}.` }, { source: 'test' });
  };
  expect(await add('third')).toMatchObject({ state: 'applied' });
  expect(await add('fourth')).toMatchObject({ state: 'refused', why: expect.stringContaining('scope gate focus') });
  signal('goals.json', '[{}, {}]');
  expect(await add('fifth')).toMatchObject({ state: 'applied' });
});

test.each([
  [{ type: 'hard', targets: '*', whenUnknown: 'auto' }, '10', '90'],
  [{ type: 'scope', most: 5, whenUnknown: 'auto' }, '10', '2'],
])('%j stays closed through a pause, a long silence and a failing source', async (gate, closes, opens) => {
  const { box, store, clock } = await balanced(
    { dimensions: { d: { command: 'cat reading' } }, gates: { g: { dimension: 'd', ...gate } } },
    { reading: closes },
  );
  await recordSnapshot(store);
  box.write('.auto-disabled', 'drain');
  await expect(recordSnapshot(store)).rejects.toThrow('No snapshot was recorded. d: its command is not run');
  expect((await snapshotForRun(store, 'r1')).dimensions[0].score).toBeNull();
  expect([modes(store), box.ledger('equilibrium', { type: 'equilibrium.recorded' }).length]).toEqual([['block'], 1]);

  box.remove('.auto-disabled');
  clock.now += 100 * HOUR;
  expect(equilibriumGateStatuses(store)).toMatchObject([{ state: 'closed', lastReadAt: '2026-03-14T12:00:00.000Z' }]);
  box.remove('reading');
  await recordSnapshot(store);
  expect(modes(store)).toEqual(['block']);
  box.write('reading', opens);
  await recordSnapshot(store);
  expect(equilibriumGateStatuses(store)).toMatchObject([{ state: 'open' }]);
});
