// Any mix of commands, file edits, decisions, the operator's own edits and crashes, against real files and programs.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HOUR } from '../../../src/base/clock.ts';
import { Problem } from '../../../src/base/errors.ts';
import { fileAction } from '../../../src/core/actions/file.ts';
import { actionLedger } from '../../../src/core/actions/ledger.ts';
import { approve, deny, undo } from '../../../src/core/actions/operator.ts';
import { allActions } from '../../../src/core/actions/queries.ts';
import { verifyWorkspace } from '../../../src/features/proofs/verify.ts';
import { proposalApply } from '../../../src/features/proposal-apply/apply.ts';
import { features } from '../../support/features.ts';
import { fileEdit, filing, script } from '../../support/filing.ts';

const CEILING = 0.84;
const crash = fc.option(fc.record({ write: fc.nat(1), lands: fc.boolean() }), { freq: 2 });
const steps = fc.array(
  fc.oneof(
    { weight: 2, arbitrary: fc.record({ do: fc.constant('command'), exit: fc.constantFrom(0, 0, 0, 1), crash }) },
    { weight: 3, arbitrary: fc.record({ do: fc.constant('edit'), crash }) },
    {
      weight: 4,
      arbitrary: fc.record({ do: fc.constantFrom('approve', 'approve', 'deny', 'undo'), pick: fc.nat(), crash }),
    },
    { weight: 2, arbitrary: fc.record({ do: fc.constantFrom('write by hand', 'lose the index', 'wait') }) },
  ),
  { minLength: 10, maxLength: 20, size: 'max' },
);

/** The process dies at its nth write to the action ledger, just before or just after it lands. */
function dying(store, dies) {
  let [writes, dead] = [0, false];
  function append(ledger, ...events) {
    const fatal = !dead && ledger === actionLedger && events.length > 0 && writes++ === dies?.write;
    if (!dead && (!fatal || dies.lands)) store.append(ledger, ...events);
    dead ||= fatal;
    if (dead) throw new Problem('killed', 137);
  }
  return { ...store, append };
}

async function play(plan, seen) {
  const policy = { command: { default: 'auto' }, file_edit: { default: 'auto' } };
  const trust = { domains: { ops: { initial: 0.8, ceiling: CEILING } } };
  const { box, store, clock } = await filing({ policy, trust }, { f: 'top\r\n', ran: '' });
  clock.now = Date.parse('2026-03-02T00:00:00Z');
  const byHand = [];

  for (const [i, step] of plan.entries()) {
    clock.now += step.do === 'wait' ? 30 * HOUR : 1000;
    const attempt = (work) => work(dying(store, step.crash)).catch((error) => expect(error).toBeInstanceOf(Problem));
    const file = (entry) => attempt((mortal) => fileAction(mortal, entry, { source: 'test' }));
    if (step.do === 'command') await file(script(`echo $LOOPKEEPER_ACTION_ID >> ran; exit ${step.exit}`));
    if (step.do === 'edit') await file(fileEdit('f', 'top\n', `top\nedit ${i}\n`));
    if ('pick' in step) {
      const actions = allActions(store).filter(({ state }) => state === (step.do === 'undo' ? 'applied' : 'pending'));
      const id = actions[step.pick % actions.length]?.id;
      if (id) await attempt((mortal) => ({ approve, deny, undo })[step.do](mortal, id));
    }
    if (step.do === 'write by hand') {
      // A crash is made good first, or nobody could tell afterwards whose doing the file is.
      await proposalApply(store);
      byHand.push(`mine ${i}`);
      box.append('f', `mine ${i}\r\n`);
    }
    if (step.do === 'lose the index') {
      store.close();
      box.remove('state/loop.db');
    }
  }
  await proposalApply(store);

  const actions = allActions(store);
  const ids = (kind, ...states) =>
    actions.filter((action) => action.kind === kind && states.includes(action.state)).map(({ id }) => id);
  const ran = box.read('ran').split('\n').slice(0, -1);
  expect(new Set(ran).size).toBe(ran.length);
  expect(ids('command', 'applied', 'failed')).toEqual(expect.arrayContaining(ran));
  expect(ran).toEqual(expect.arrayContaining(ids('command', 'applied')));

  const standing = actions.filter(({ id }) => ids('file_edit', 'applied').includes(id));
  const added = standing.map(({ diff }) => /^\+(edit \d+)$/m.exec(diff)[1]).reverse();
  expect(box.read('f')).toBe(`${['top', ...added, ...byHand].join('\r\n')}\r\n`);

  // Trust is an unbroken line under its ceiling, in which each setback is paid for exactly once.
  const moves = box.ledger('auto-action-log', { type: 'trust.changed' });
  expect(moves.slice(1).map(({ from }) => from)).toEqual(moves.slice(0, -1).map(({ to }) => to));
  expect(moves.filter(({ to }) => to < 0 || to > CEILING)).toEqual([]);
  const paid = moves.filter(({ cause }) => cause === 'failed' || cause === 'undone').map(({ action }) => action);
  expect(paid.sort()).toEqual([...ids('command', 'failed'), ...ids('file_edit', 'undone')].sort());

  expect(actions.filter(({ intent }) => intent)).toEqual([]);
  expect((await verifyWorkspace({ ...box, features })).filter(({ problem }) => problem)).toEqual([]);
  for (const { type, cause } of box.ledger('auto-action-log')) seen.add(cause ?? type.replace('action.', ''));
}

test('no sequence runs a command twice, loses a line of a file or miscounts trust', async () => {
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(steps, (plan) => play(plan, seen)),
    { seed: 5, numRuns: Number(process.env.LOOPKEEPER_TEST_SEQUENCES ?? 20) },
  );
  expect([...seen]).toEqual(expect.arrayContaining(['unknown-end', 'interrupted', 'superseded', 'undone', 'kept']));
}, 600_000);
