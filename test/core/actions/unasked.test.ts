// What a writer of the proposals file can get without the operator.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { supportedLimit } from '../../../src/core/actions/kinds/limit-bounds.ts';
import { advise } from '../../../src/features/budget-audit/estimate.ts';
import { decide, edit, limitOf, note, timedOut } from '../../support/proposals.ts';
import { sandbox } from '../../support/sandbox.ts';

async function jobWith(runs, config = {}) {
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify({ jobs: { a: { timeoutSeconds: 60 } }, ...config }) });
  await box.seed('a', runs);
  return box;
}

test('a note waits for review, unless the policy says auto', async () => {
  const box = await jobWith([]);
  const { pending } = await decide(box, note('refunds', 'Approve each refund that is asked for.'));
  expect(pending).toMatchObject([{ why: 'policy.memory.default is draft by default' }]);
  expect(box.exists('memory/applied-notes.md')).toBe(false);
  box.write('loopkeeper.yaml', 'policy: { memory: { default: auto } }');
  expect((await decide(box, note('feed', 'Retry the feed once.'))).applied).toHaveLength(1);
});

test.each([
  ['twice the declared value', [5], 120, 'applied'],
  ['more, with quick runs', [5], 121, 'pending'],
  ['what slow runs support', [55], 190, 'applied'],
  ['more than they support', [55], 200, 'pending'],
  ['room for runs that were cut', [40, timedOut(60)], 210, 'applied'],
  ['that much for a job that has only hung', [timedOut(60), timedOut(60)], 210, 'pending'],
  ['room for a run that failed slowly', [{ status: 'error', seconds: 59 }, 5], 200, 'pending'],
])('a raise to %s', async (_name, runs, value, state) => {
  const box = await jobWith(runs, { policy: { cron_edit: { targets: { a: 'auto' } } } });
  const claimed = edit('a', 60, value, { evidence: 'every run needs two hours' });
  expect((await decide(box, claimed))[state]).toHaveLength(1);
});

test('one doubling does not earn the next, and the operator can still approve it', async () => {
  const box = await jobWith([5]);
  await decide(box, edit('a', 60, 120));
  const [{ id, why }] = (await decide(box, edit('a', 120, 240))).pending;
  expect(why).toBe('240 is over twice the declared 60, and its runs show no need for a raise');
  await box.run(`loopkeeper approve ${id}`);
  expect(await limitOf(box, 'a')).toBe(240);
});

test('each automatic change is told once, whoever filed it, and one that the operator approved is not', async () => {
  const box = await jobWith([5], {
    notify: { command: 'cat >> told' },
    policy: { memory: { targets: { free: 'auto' } } },
  });
  const { applied, pending } = await decide(box, edit('a', 60, 120), note('held', 'Be brief.'));
  expect(box.read('told')).toContain(`60 → 120 went ahead by itself. See: loopkeeper why ${applied[0].id}, or undo.`);
  await box.run(`loopkeeper approve ${pending[0].id}`);
  await box.run('loopkeeper task propose', [JSON.stringify(note('free', 'Be kind.'))]);
  for (const line of ['proposal-apply', 'freshness-watchdog']) await box.run(line);
  expect(box.read('told').match(/^\w+(?=: .* went ahead by itself)/gm)).toEqual(['a', 'free']);
});

test("with no notifier it is told on the watchdog's stderr, which cron mails", async () => {
  const box = await jobWith([5]);
  await decide(box, edit('a', 60, 120));
  expect(await box.run('freshness-watchdog --quiet')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('60 → 120'),
  });
});

test('a change whose letter was lost in a crash is told by the next proposal-apply', async () => {
  const box = await jobWith([5], { notify: { command: 'cat >> told' } });
  await decide(box, edit('a', 60, 120));
  for (const file of ['told', 'state/alerts.jsonl', 'state/alerts.cache']) box.remove(file);
  await box.run('proposal-apply');
  expect(box.read('told')).toContain('60 → 120');
});

test('a token limit has the same bound', async () => {
  const box = await jobWith([{ usage: { outputTokens: 100 } }], { jobs: { a: { maxOutputTokens: 1000 } } });
  expect((await decide(box, edit('a', 1000, 32_000, { field: 'maxOutputTokens' }))).pending).toHaveLength(1);
});

test('no raise that the audit advises is held back as unsupported', () => {
  const runs = fc.array(fc.record({ share: fc.double({ min: 0.01, max: 1, noNaN: true }), cut: fc.boolean() }));
  const cautions = fc.constantFrom('tight', 'balanced', 'safe');
  fc.assert(
    fc.property(runs, fc.integer({ min: 1, max: 5000 }), cautions, (shares, limit, caution) => {
      const uses = shares.map(({ share, cut }) => ({ cut, value: cut ? limit : share * limit }));
      const advice = advise(uses, limit, caution, { floor: 30, cap: 7200 });
      const bounded = uses.map((use) => ({ ...use, least: use.value }));
      return advice.move !== 'raise' || advice.value <= supportedLimit(bounded, caution);
    }),
    { numRuns: 3000 },
  );
});
