import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sha256 } from '../../../src/base/text.ts';
import { parseGiven } from '../../../src/features/proofs/given.ts';
import { PIPELINE, TASK_STATES } from '../../../src/features/tasks/ledger.ts';
import { TASK_OPERATIONS } from '../../../src/features/tasks/operations.ts';
import { allTasks } from '../../../src/features/tasks/queries.ts';
import { chainBetween, nextStates } from '../../../src/features/tasks/rules.ts';
import { taskSignOff } from '../../../src/features/tasks/sign-off.ts';
import { sandbox } from '../../support/sandbox.ts';

async function desk(files = {}) {
  const box = sandbox({ 'loopkeeper.yaml': 'timezone: Europe/Berlin', ...files });
  const store = await box.store({ now: () => Date.parse('2026-03-02T09:00:00Z') });
  const call = (name, input) =>
    [...TASK_OPERATIONS, taskSignOff]
      .find((each) => each.name === name)
      .call(store, input, { via: 'test', name: 'ann' });
  const move = async (task_id, ...states) => {
    let task: unknown;
    for (const to of states) task = await call('task_transition', { task_id, to });
    return task;
  };
  const reflect = (task_id) => call('thought_record', { task_id, thought_type: 'reflection', content: 'It held.' });
  return { box, store, call, move, reflect };
}

const TO_PLAN = ['GATHER', 'ANALYZE', 'PLAN'];
const TO_VERIFY = [...TO_PLAN, 'APPLY', 'VERIFY'];

test('from each state, only the listed moves are taken', async () => {
  expect(TASK_STATES.map((state) => nextStates({ state, round: 1 }).join())).toEqual([
    ...['GATHER', 'ANALYZE', 'PLAN', 'APPLY', 'VERIFY', 'DONE,GATHER'].map((next) => `${next},CANCELLED`),
    '',
    '',
  ]);
  const { box, call, move } = await desk();
  await call('task_new', { title: 'One' });
  for (const [i, state] of PIPELINE.slice(0, -1).entries()) {
    if (i > 0) await move('T1', state);
    for (const to of TASK_STATES.filter((each) => !nextStates({ state, round: 1 }).includes(each)))
      await expect(move('T1', to)).rejects.toThrow(`in ${state}, which leads only to`);
  }
  expect(box.ledger('tasks').map(({ state }) => state)).toEqual(PIPELINE.slice(0, -1));
});

test('VERIFY returns three times, and DONE needs a reflection from the last round', async () => {
  const { box, call, move, reflect } = await desk();
  await call('task_new', { title: 'One' });
  await move('T1', ...TO_VERIFY);
  await reflect('T1');
  await move('T1', ...TO_VERIFY, ...TO_VERIFY, ...TO_VERIFY);
  await expect(move('T1', 'GATHER')).rejects.toThrow('gone back to GATHER 3 times');
  await expect(move('T1', 'DONE')).rejects.toThrow(/no reflection yet.*thought_record/);
  const { hash } = await reflect('T1');
  expect(await move('T1', 'DONE')).toMatchObject({ state: 'DONE', round: 4, sealed: true, trailHash: hash });

  const lines = box.read('state/tasks.jsonl').split('\n');
  expect(sha256(lines.at(-3))).toBe(hash);
  expect(JSON.parse(lines.at(-2))).toMatchObject({ trailHash: hash, author: 'ann', ts: '2026-03-02T09:00:00.000Z' });
  await expect(reflect('T1')).rejects.toThrow('T1 is DONE, so nothing can be added');
  await expect(call('task_update', { task_id: 'T1', progress: 1 })).rejects.toThrow('nothing can be added');
});

test('cancelling needs a reason and seals; a seal that fails leaves the task closed', async () => {
  const { box, call, move } = await desk();
  await call('task_new', { title: 'One' });
  await expect(move('T1', 'CANCELLED')).rejects.toThrow('needs a reason');
  await expect(call('merkle_finalize', { task_id: 'T1' })).rejects.toThrow('Take it to DONE or CANCELLED first');
  expect(await call('merkle_root', {})).toMatchObject({ root: null, unsealed: 1 });

  box.write('state/goals.jsonl', 'not a line\n');
  const closed = await call('task_transition', { task_id: 'T1', to: 'CANCELLED', reason: 'Superseded.' });
  expect([closed.state, closed.sealed, box.warnings[0]]).toEqual([
    'CANCELLED',
    false,
    expect.stringContaining('not sealed'),
  ]);
  box.remove('state/goals.jsonl');
  const finalized = await call('merkle_finalize', { task_id: 't1' });
  const { root, proof } = finalized;
  expect(parseGiven(JSON.stringify(finalized)).problem).toContain('Take that out with: jq .proof');
  expect([proof.lines.length, await call('merkle_root', {})]).toMatchObject([2, { root, unsealed: 0 }]);
  await expect(call('merkle_finalize', { task_id: 'T1', root: 'a'.repeat(64) })).rejects.toThrow('No checkpoint has');
  await expect(call('merkle_finalize', { task_id: 'T1', decision_trail_hash: root })).rejects.toThrow('has no thought');
});

test('dependencies hold APPLY and DONE back, and cannot form a cycle', async () => {
  const { call, move, reflect } = await desk();
  await call('task_new', { title: 'One' });
  await call('task_new', { title: 'Two', depends_on: ['t1', 'T1'] });
  expect((await call('task_new', { title: 'Three', depends_on: ['T2'] })).dependsOn).toEqual(['T2']);
  const link = (task_id, other, remove) => call('task_depends_on', { task_id, depends_on: [other], remove });
  await expect(link('T1', 'T3')).rejects.toThrow('cycle T1 → T3 → T2 → T1');
  await expect(link('T1', 'T1')).rejects.toThrow('cycle T1 → T1');
  await expect(link('T1', 'T9')).rejects.toThrow('No task has the id "T9"');

  await call('task_transition', { task_id: 'T1', to: 'CANCELLED', reason: 'No.' });
  await expect(move('T2', ...TO_VERIFY)).rejects.toThrow('cannot go to APPLY: it depends on T1 (CANCELLED)');
  await link('T2', 'T1', true);
  await move('T2', 'APPLY', 'VERIFY');
  await reflect('T2');
  await call('task_new', { title: 'Four' });
  await link('T2', 'T4');
  await expect(move('T2', 'DONE')).rejects.toThrow('depends on T4 (INIT)');
  await link('T2', 'T4', true);
  await move('T2', 'DONE');
  expect((await move('T3', ...TO_VERIFY)).waitingFor).toEqual([]);
});

test('a chain is found exactly when one task can reach another', () => {
  const node = fc.constantFrom(...'abcdef');
  const property = fc.property(fc.array(fc.tuple(node, node)), node, node, (edges, from, to) => {
    const next = (id) => edges.filter(([a]) => a === id).map(([, b]) => b);
    let reached = [from];
    for (let step = 0; step < 6; step += 1) reached = [...new Set([...reached, ...reached.flatMap(next)])];
    const chain = chainBetween(from, to, next);
    expect(chain && [chain[0], chain.at(-1)]).toEqual(reached.includes(to) ? [from, to] : undefined);
    expect(chain?.slice(1).every((id, i) => next(chain[i]).includes(id)) ?? true).toBe(true);
  });
  fc.assert(property, { seed: 7 });
});

test('a sign-off holds for one plan and one round', async () => {
  const { box, call, move } = await desk({ 'packet.md': 'Step one.' });
  const task_id = 'T1';
  const update = (fields) => call('task_update', { task_id, ...fields });
  const signOff = (plan_hash) => call('task_sign_off', { task_id, plan_hash });
  await call('task_new', { title: 'One', needs_sign_off: true });
  await expect(signOff()).rejects.toThrow('a plan is signed off in PLAN');
  await move('T1', ...TO_PLAN);
  const { planHash } = await update({ plan: 'Do it.', artifacts: ['packet.md'] });
  await expect(move('T1', 'APPLY')).rejects.toThrow("needs the operator's sign-off");
  await expect(update({ needs_sign_off: false })).rejects.toThrow('cannot be lifted');

  for (const change of [
    () => update({ plan: 'Do more.' }),
    () => update({ description: 'Something else.' }),
    () => update({ title: 'Other' }),
    () => update({ artifacts: ['https://example.org/more'] }),
    () => box.remove('packet.md'),
    () => box.write('packet.md', 'Step two.'),
  ]) {
    expect((await signOff()).signOff).toBe('given');
    await change();
    await expect(move('T1', 'APPLY')).rejects.toThrow('an earlier plan or round');
  }
  await expect(signOff(planHash.slice(0, 12))).rejects.toThrow('has changed since you read it');
  expect((await signOff()).artifacts.PLAN[0].sha256).toBe(sha256('Step two.'));
  await update({ progress: 100 });
  await move('T1', 'APPLY');
  await expect(update({ plan: 'Do less.' })).rejects.toThrow('its plan is written in PLAN');
  await expect(update({ description: '' })).rejects.toThrow('A sign-off covers');
  await expect(move('T1', 'VERIFY', ...TO_VERIFY)).rejects.toThrow('an earlier plan or round');
});

test('a task is proved by its id in any case, as it is named elsewhere', async () => {
  const { box, call } = await desk();
  await call('task_new', { title: 'One' });
  expect((await box.run('loopkeeper prove t1 --json')).json.subject).toEqual({ kind: 'task', id: 'T1' });
});

test('a file with a colon in its name is hashed like any other', async () => {
  const { call } = await desk({ 'plan-10:00.md': 'Steps.' });
  await call('task_new', { title: 'One' });
  const { artifacts } = await call('task_update', { task_id: 'T1', artifacts: ['plan-10:00.md'] });
  expect(artifacts.INIT).toMatchObject([{ sha256: sha256('Steps.') }]);
});

test('progress and artifacts are kept for each state, and the index can be rebuilt', async () => {
  const { box, store, call, move } = await desk({ 'audit.md': 'Risks.' });
  await call('task_new', { title: 'One', task_id: 'T2', due: '2026-03-06', assignee: 'bot' });
  expect((await call('task_new', { title: 'Two' })).id).toBe('T3');
  await move('T2', 'GATHER');
  await call('task_update', { task_id: 'T2', progress: 100 });
  await move('T2', 'ANALYZE');
  expect(await call('task_update', { task_id: 'T2', progress: 0, artifacts: ['audit.md', 'git:3f9a'] })).toMatchObject({
    dueAt: '2026-03-06T22:59:59.999Z',
    progress: { GATHER: 100, ANALYZE: 0 },
    artifacts: { ANALYZE: [{ file: box.at('audit.md'), sha256: sha256('Risks.') }, { name: 'git:3f9a' }] },
  });
  expect(await call('task_list', { assignee: 'bot' })).toMatchObject({ total: 1, tasks: [{ id: 'T2' }] });
  expect(await call('task_get', { task_id: 'T2', limit: 1 })).toMatchObject({ earlier: 4, trail: [{ progress: 0 }] });
  const cleared = await call('task_update', { task_id: 'T2', due: '', assignee: '' });
  expect([cleared.dueAt, cleared.assignee]).toEqual([undefined, undefined]);

  const before = allTasks(store);
  store.close();
  box.remove('state/loop.db');
  expect(allTasks(await box.store())).toEqual(before);
});

test.each([
  ['task_new', {}, 'title is missing'],
  ['task_new', { title: ' \n' }, 'title must be text of 1 to 200 characters'],
  ['task_new', { title: 'x', task_id: '../a' }, 'task_id must be an id'],
  ['task_new', { title: 'x', task_id: 't1' }, 'T1 exists already'],
  ['task_new', { title: 'x', due: '03/04/2026' }, 'not "03/04/2026"'],
  ['task_new', { title: 'x', dependsOn: ['T1'] }, 'Did you mean depends_on?'],
  ['task_update', { task_id: 'T1' }, 'nothing to update'],
  ['task_update', { task_id: 'T1', progress: 101 }, 'progress must be a whole number from 0 to 100'],
  ['task_update', { task_id: 'T1', artifacts: ['none.md'] }, 'none.md does not exist'],
  ['task_update', { task_id: 'T1', artifacts: ['state'] }, 'is not a plain file'],
  ['thought_record', { task_id: 'T1', thought_type: 'idea', content: 'x' }, 'thought_type must be one of reflection'],
  ['thought_record', { task_id: 'T1', thought_type: 'note', content: 'x'.repeat(20_001) }, 'to 20000 characters'],
])('%s refuses bad input, and records nothing (%#)', async (name, input, message) => {
  const { box, call } = await desk();
  await call('task_new', { title: 'One' });
  await expect(call(name, input)).rejects.toThrow(message);
  expect(box.ledger('tasks')).toHaveLength(1);
});

test('secrets and terminal sequences do not reach the ledger', async () => {
  const { box, call, move } = await desk({ '.env': 'FEED_TOKEN=hunter2hunter2' });
  const text = 'a \u001b[31mhunter2hunter2';
  await call('task_new', { title: text, description: text, assignee: text, author: text });
  await move('T1', ...TO_PLAN);
  await call('task_update', { task_id: 'T1', plan: text, title: text, artifacts: ['https://a.test/hunter2hunter2'] });
  await call('thought_record', { task_id: 'T1', thought_type: 'note', content: text });
  await call('task_transition', { task_id: 'T1', to: 'CANCELLED', reason: text });
  expect(box.read('state/tasks.jsonl')).not.toMatch(/hunter2|u001b/);
  expect(box.read('state/tasks.jsonl').match(/\[redacted]/g)).toHaveLength(9);
});

test('the commands take what people type, and a job cannot sign off', async () => {
  const { box, call, move } = await desk();
  await call('task_new', { title: 'One', needs_sign_off: true });
  await move('T1', 'GATHER', 'ANALYZE');
  expect((await box.run('loopkeeper task transition t1 plan')).stdout).toContain('It waits for sign-off.');
  const planned = await box.run('loopkeeper task update T1 --progress 50% --plan - --json', {
    input: '\ufeffa\r\nb\r\n',
  });
  expect(planned.json).toMatchObject({ plan: 'a\nb', progress: { PLAN: 50 } });

  const before = box.snapshot();
  const [dry, bad] = await Promise.all([
    box.run('loopkeeper task sign-off T1 --dry-run --json'),
    box.run('loopkeeper task update T1 --progress half'),
  ]);
  expect([dry.json.signOff, bad.code, bad.stderr, box.snapshot()]).toEqual([
    'given',
    2,
    '--progress must be a whole number from 0 to 100.\n',
    before,
  ]);
  const inside = await box.shell('loop-run agent -- env -u LOOPKEEPER_RUN_ID loopkeeper task sign-off T1');
  expect(inside).toMatchObject({ code: 1, stderr: expect.stringContaining('only the operator') });
  expect((await box.run('loopkeeper task sign-off T1')).stdout).toMatch(/Plan\n {2}a\n {2}b\n[\s\S]*is signed off/);
});

test('a change can be proposed from the shell, where a no is exit 1', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'policy: { memory: { targets: { free: auto, barred: block } } }' });
  const entry = (name) => JSON.stringify({ kind: 'memory', name, content: `Mind ${name}.`, reason: 'Seen.' });
  const [free, held, barred, bad, status] = await Promise.all([
    box.run('loopkeeper task propose - --json', { input: `\ufeff${entry('free')}\r\n` }),
    ...[entry('held'), entry('barred'), '{kind'].map((given) => box.run('loopkeeper task propose', [given])),
    box.run('loopkeeper task status --json'),
  ]);
  expect([free.json, held, barred, bad, status.code]).toMatchObject([
    { state: 'applied', source: 'cli:operator' },
    { code: 0, stdout: expect.stringContaining('loopkeeper approve') },
    { code: 1, stdout: '', stderr: expect.stringContaining('is refused') },
    { code: 2, stderr: expect.stringContaining('must be a JSON object') },
    0,
  ]);
});
