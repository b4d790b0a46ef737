import { expect, test } from 'vitest';
import { AUTO_NOTES, decide, edit, FILE, inDays, limitOf, note, timedOut } from '../../support/proposals.ts';
import { sandbox } from '../../support/sandbox.ts';

async function withPending(...entries) {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { a: { timeoutSeconds: 60 } }' });
  await box.seed('a', [10]);
  const { pending } = await decide(
    box,
    ...(entries.length > 0 ? entries : [edit('a', 60, 9000, { evidence: 'the figures' })]),
  );
  return { box, id: pending[0].id, pending };
}

test('approval by a prefix passes the cap, applies once, and can be undone', async () => {
  const { box, id } = await withPending();
  expect((await box.run('loopkeeper proposals')).stdout).toMatch(
    /from 60 to 9000[\s\S]*the figures[\s\S]*over the cap/,
  );
  const results = await Promise.all([1, 2].map(() => box.run(`loopkeeper approve ${id.slice(0, 4)}`)));
  expect([results.map(({ code }) => code), await limitOf(box, 'a')]).toEqual([[0, 0], 9000]);
  expect((await box.run(`loopkeeper undo ${id}`)).stdout).toContain('timeoutSeconds is back at 60');
  expect([await limitOf(box, 'a'), (await box.run(`loopkeeper approve ${id}`)).code]).toEqual([60, 1]);
  expect(box.ledger('auto-action-log').map(({ type, by }) => `${type} ${by}`)).toEqual([
    'action.pending policy',
    'action.applied operator',
    'action.undone operator',
  ]);
  expect(box.read(FILE)).toMatch(/## Applied[\s\S]*## Outcomes[\s\S]*\| undone \|/);
});

test.each([
  [
    'the live value changed',
    (box) => box.write('loopkeeper.yaml', 'jobs: { a: { timeoutSeconds: 70 } }'),
    '',
    1,
    'is 70 now, not 60',
  ],
  ['the kill switch is on', (box) => box.write('.auto-disabled', ''), '', 1, 'kill switch'],
  [
    'the policy blocks it',
    (box) => box.append('loopkeeper.yaml', '\npolicy: { cron_edit: { default: block } }'),
    '',
    1,
    'is block',
  ],
  ['the config is broken', (box) => box.append('loopkeeper.yaml', '\nbudgte: 1'), '', 2, 'has a mistake'],
  ['it has expired', () => {}, ` --at ${inDays(15)}`, 1, 'is expired'],
])('approval applies nothing when %s', async (_name, change, flags, code, message) => {
  const { box, id } = await withPending();
  change(box);
  expect(await box.run(`loopkeeper approve ${id}${flags}`)).toMatchObject({
    code,
    stderr: expect.stringContaining(message),
  });
  expect(box.ledger('auto-action-log', { type: 'action.applied' })).toEqual([]);
});

test('pending actions expire after the configured time', async () => {
  const { box, id } = await withPending();
  box.append('loopkeeper.yaml', '\nreview: { expireDays: 2 }');
  expect((await box.run(`proposal-apply --json --at ${inDays(1.9)}`)).json.expired).toEqual([]);
  expect((await box.run(`proposal-apply --json --at ${inDays(2.1)}`)).json.expired).toMatchObject([{ id }]);
});

test.each(['', 'env -u LOOPKEEPER_RUN_ID '])('a wrapped job cannot approve (%s)', async (prefix) => {
  const { box, id } = await withPending();
  const result = await box.shell(`loop-run agent -- ${prefix}loopkeeper approve ${id}`);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('running inside agent') });
  expect(await limitOf(box, 'a')).toBe(60);
});

test('an unknown or ambiguous id is bad usage', async () => {
  const { box, pending } = await withPending(
    ...Array.from({ length: 17 }, (_, i) => ({ kind: 'note', name: `n${i}` })),
  );
  const starts = pending.map(({ id }) => id[0]);
  const shared = starts.find((start, i) => starts.indexOf(start) !== i);
  expect(await box.run(`loopkeeper deny ${shared}`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('several ids'),
  });
  expect((await box.run('loopkeeper deny zz')).code).toBe(2);
});

test('what was denied does not return until newer runs speak for it', async () => {
  const box = sandbox({
    'loopkeeper.yaml': 'jobs: { a: { timeoutSeconds: 60 } }\npolicy: { cron_edit: { default: draft } }',
  });
  await box.seed('a', [timedOut(60), timedOut(60), timedOut(60)]);
  await box.run('budget-audit');
  const [{ id }] = (await box.run('proposal-apply --json')).json.pending;
  await box.run(`loopkeeper deny ${id} --reason`, ['it should be quick']);
  expect((await box.run('budget-audit --json')).json.applies).toEqual([]);
  expect((await decide(box, edit('a', 60, 130))).refused).toMatchObject([
    { why: expect.stringContaining('was denied') },
  ]);
  expect((await box.run(`loopkeeper why ${id}`)).stdout).toMatch(
    /proposed by budget-audit[\s\S]*evidence:[\s\S]*pending: policy[\s\S]*it should be quick/,
  );

  await box.seed('a', [timedOut(60, { at: Date.now() })]);
  await box.run('budget-audit');
  expect((await box.run('proposal-apply --json')).json.pending).toMatchObject([{ old: 60, new: 120 }]);
});

test('edits are undone newest first, even under the kill switch', async () => {
  const { box } = await withPending();
  const [first] = (await decide(box, edit('a', 60, 90))).applied;
  const [second] = (await decide(box, edit('a', 90, 120))).applied;
  box.write('.auto-disabled', '');
  expect((await box.run(`loopkeeper undo ${first.id}`)).stderr).toContain(
    `${second.id} (a: timeoutSeconds 90 → 120) was applied after it`,
  );
  await box.run(`loopkeeper undo ${second.id}`);
  expect(await limitOf(box, 'a')).toBe(90);
  await box.run(`loopkeeper undo ${first.id}`);
  expect(await limitOf(box, 'a')).toBe(60);
});

test('undoing a note takes out that note alone, and it does not come back', async () => {
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify(AUTO_NOTES), 'memory/applied-notes.md': 'Mine.\n' });
  const { applied } = await decide(box, note('one', 'First.'), note('two', 'Second.'));
  await box.run(`loopkeeper undo ${applied[0].id}`);
  expect(box.read('memory/applied-notes.md')).toMatch(
    /^Mine.\n\n<!--[^\n]*\n\n## two .*\n\n> Second.\n\n<!--[^\n]*\n$/,
  );
  expect((await decide(box, note('one', 'First.'))).refused).toHaveLength(1);
});

test('review shows each change whole and carries out each answer', async () => {
  const { box } = await withPending(
    edit('a', 60, 9000),
    note('one', 'See https://example.org\n\x1b[2Jand more'),
    note('two', 'Run `x`'),
  );
  const { stdout } = await box.run('loopkeeper review', { input: 'what\na\nd\nnot ours\n' });
  expect(stdout).toMatch(
    /\(1\/3\)[\s\S]*is applied[\s\S]*\| See https:\/\/example.org\n {2}\| and more[\s\S]*is denied[\s\S]*Still waiting: 1/,
  );
  expect(box.ledger('auto-action-log', { type: 'action.denied' })).toMatchObject([
    { why: 'denied by the operator: not ours' },
  ]);
  expect(await limitOf(box, 'a')).toBe(9000);
});

test('why tells what limit is in force, how it came about, and why the job last did not start', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { a: { timeoutSeconds: 60, intervalMinutes: 60 } }' });
  await box.run('loop-run a -- true');
  await decide(box, edit('a', 60, 90));
  await box.run('loop-run a -- true');
  expect((await box.run('loopkeeper why a')).stdout).toMatch(
    /90, tuned; the config says 60[\s\S]*Skipped since .* interval is 60 min[\s\S]*applied: policy.cron_edit.default[\s\S]*after 0 of 10 runs/,
  );
});

test('a denied entry of a kind with no handler does not come back', async () => {
  const entry = { kind: 'automation', name: 'morning' };
  const { box, id } = await withPending(entry);
  await box.run(`loopkeeper deny ${id}`);
  expect(await decide(box, entry)).toMatchObject({
    pending: [],
    refused: [{ why: expect.stringContaining('was denied') }],
  });
});
