import { expect, test } from 'vitest';
import { DAY } from '../../../src/base/clock.ts';
import { approve, deny, takeBack, undo } from '../../../src/core/actions/operator.ts';
import { actionsFrom, actionsOfRun } from '../../../src/core/actions/queries.ts';
import { proposalApply } from '../../../src/features/proposal-apply/apply.ts';
import { command, filing, script } from '../../support/filing.ts';
import { decide } from '../../support/proposals.ts';
import { binary, isRunning, until } from '../../support/sandbox.ts';

const AUTO = { policy: { command: { default: 'auto' } } };
const SECRET = { '.env': 'API_TOKEN=hunter2hunter2\n' };
const HANG = 'sleep 600 & echo $! >> pids; wait';
const started = (box) => until(() => box.exists('pids') && box.read('pids').trim());

test('a command waits, is shown whole, and runs once with the very arguments that were shown', async () => {
  const { box, file } = await filing();
  const words = ['two  spaces', '$HOME; `id`', "it's", '', 'line\n\tnext', 'x'.repeat(600)];
  const { id, state } = await file({ ...command('printf', '<%s>', ...words), effect: 'prints', validation: 'tried' });
  expect(state).toBe('pending');
  const line = `cd ${box.home} && printf '<%s>' 'two  spaces' '$HOME; \`id\`' 'it'\\''s' '' 'line\n\tnext' ${words[5]}`;
  expect((await box.run('loopkeeper proposals --json')).json.pending).toMatchObject([{ executable: line }]);
  for (const verb of ['review', `why ${id}`]) {
    const { stdout } = await box.run(`loopkeeper ${verb}`);
    expect(stdout).toContain(`| ${line.replace('\n', '\n  | ')}\n`);
    expect(stdout).toMatch(/redicted effect: prints\n.*alidation: Its program is \S+printf. The proposer adds: tried/);
  }
  const { json } = await box.run(`loopkeeper approve ${id} --json`);
  expect(json).toMatchObject({ state: 'applied', result: { exitCode: 0, output: `<${words.join('><')}>` } });
  expect(box.ledger('auto-action-log', { type: 'action.applying' })).toHaveLength(1);
});

test.each([
  [{ argv: 'rm -rf x' }, 'must be a list'],
  [{ argv: [] }, 'must be a list'],
  [{ argv: ['sleep', 5] }, 'must be a list'],
  [{ argv: ['true'], timeoutSeconds: 3601 }, 'up to 3600'],
  [{ argv: ['true'], cwd: 'nowhere' }, 'there is no folder'],
  [{ argv: ['echo', 'hunter2hunter2'] }, 'holds a secret'],
  [{ argv: ['tool', '--token', 'hunter2'] }, 'holds a secret'],
  [{ argv: ['echo', 'a\x1b[2K'] }, 'U+001B'],
  [{ argv: ['echo', 'a\r\nb'] }, 'U+000D'],
  [{ argv: ['echo', 'a\u202eb'] }, 'U+202E'],
  [{ argv: ['echo', 'a\u200db'] }, 'U+200D'],
  [{ argv: ['echo', 'x'.repeat(4000)] }, 'the most is 4000'],
])('%#: an entry that cannot run as written is refused', async (entry, why) => {
  const { box, file } = await filing(AUTO, SECRET);
  expect(await file({ kind: 'command', ...entry })).toMatchObject({
    state: 'refused',
    why: expect.stringContaining(why),
  });
  expect(box.read('state/auto-action-log.jsonl')).not.toContain('hunter2');
});

test('a policy names the exact command and its folder, and a label counts for nothing', async () => {
  const { file } = await filing({ policy: { command: { targets: { 'echo hi': 'auto', 'cd / && pwd': 'auto' } } } });
  const states = [];
  for (const entry of [
    command('echo', 'hi'),
    { ...command('pwd'), cwd: '/' },
    command('echo hi'),
    command('echo', 'hi', 'there'),
    { ...command('echo', 'hi'), cwd: '/' },
    { ...command('pwd'), name: 'echo hi' },
  ])
    states.push((await file(entry)).state);
  expect(states).toEqual(['applied', 'applied', 'pending', 'pending', 'pending', 'pending']);
});

test('it gets no secret, and the end of what it prints is kept and masked', async () => {
  const { box, file } = await filing(AUTO, SECRET);
  Object.assign(box.env, { API_TOKEN: 'hunter2hunter2', OTHER: 'x' });
  expect((await file(command('env'))).result.output).not.toMatch(/API_TOKEN|OTHER/);
  const { state, why, result } = await file(script('seq 100000; cat .env; exit 7'));
  expect([state, why, result.exitCode, result.output.length]).toEqual(['failed', 'it exited 7', 7, 4001]);
  expect(result.output).toMatch(/100000\nAPI_TOKEN=\[redacted\]\n$/);
  expect((await file(command('no-such-program'))).why).toContain('no-such-program was not found');
});

test.each([
  ['its time limit', { timeoutSeconds: 0.5 }, () => {}, 'timed out'],
  ['the kill switch', {}, (box) => box.write('.auto-disabled', ''), 'kill switch'],
  ['the end of the run that filed it', {}, (_box, run) => run.abort(), 'its run ended'],
])('%s ends it and what it started', async (_name, more, stop, why) => {
  const { box, file } = await filing(AUTO);
  const run = new AbortController();
  const filed = file(script(HANG, more), { signal: run.signal });
  const pid = await started(box);
  stop(box, run);
  expect(await filed).toMatchObject({ state: 'failed', why: expect.stringContaining(why) });
  expect(isRunning(pid)).toBe(false);
});

test('after kill -9 it is ended, counts as failed, and never runs by itself again', async () => {
  const { box, store, file, current } = await filing();
  const { id } = await file(script(HANG));
  const approving = box.run(`loopkeeper approve ${id}`);
  const pid = await started(box);
  approving.child.kill('SIGKILL');
  await approving;
  await until(() => !isRunning(pid));
  await proposalApply(store);
  expect(current(id)).toMatchObject({ state: 'failed', cause: 'unknown-end' });
  await expect(approve(store, id)).rejects.toThrow('is failed');
  box.write('loopkeeper.yaml', JSON.stringify(AUTO));
  expect(await file(script(HANG))).toMatchObject({ state: 'pending', why: expect.stringContaining(id) });
  expect(box.read('pids').trim()).toBe(pid);
});

test('one process can have two under way, and takes neither for stranded', async () => {
  const { box, file } = await filing(AUTO);
  const first = file(script('echo 1 > pids; until [ -e go ]; do sleep 0.05; done'));
  await started(box);
  expect([(await file(command('touch', 'go'))).state, (await first).state]).toEqual(['applied', 'applied']);
});

test('it cannot approve, even with its environment cleared', async () => {
  const { box, store, file, current } = await filing();
  const other = await file(command('true'));
  for (const prefix of [[], ['env', '-i']]) {
    const { id } = await file(
      command(...prefix, process.execPath, binary('loopkeeper'), 'approve', other.id, '--home', box.home),
    );
    await expect(approve(store, id)).rejects.toThrow('exited 1');
    expect(current(id).result.output).toContain('only the operator may do it');
  }
  expect(current(other.id).state).toBe('pending');
});

test('a repeat joins, a no stands for 14 days, and what has run cannot be undone', async () => {
  const { store, clock, file } = await filing();
  const { id } = await file(command('true'), { run: 'r1' });
  expect((await file(command('true'), { run: 'r2' })).id).toBe(id);
  expect(actionsOfRun(store, 'r2')).toMatchObject([{ state: 'joined', joins: id }]);
  await deny(store, id);
  clock.now += 14 * DAY - 2000;
  expect((await file(command('true'))).state).toBe('refused');
  const again = await file(command('true'));
  await approve(store, again.id);
  await expect(undo(store, again.id)).rejects.toThrow('cannot be undone');
  expect(actionsFrom(store, 'test', 2).map(({ state }) => state)).toEqual(['applied', 'refused']);
});

test('nothing is filed under the kill switch, and a dry run runs nothing', async () => {
  const { box, file } = await filing();
  const { id } = await file(command('touch', 'ran'));
  const before = box.snapshot();
  expect((await approve(await box.store({ dryRun: true }), id)).state).toBe('applied');
  expect(box.snapshot()).toEqual(before);
  box.write('.auto-disabled', '');
  await expect(file(command('true'))).rejects.toThrow('kill switch');
});

test('a notify action reaches the notifier once it is approved', async () => {
  const { box, store, file } = await filing({ notify: { command: `cat >> "$HOME/sent"` } });
  const { id } = await file({ kind: 'notify', name: 'disk', content: 'Nearly full.' });
  expect(box.exists('../sent')).toBe(false);
  await approve(store, id);
  expect(box.read('../sent')).toContain('Nearly full.');
});

test('a spawn action starts its spawn with the task that was shown, or fails with the reason', async () => {
  const { box, file } = await filing({
    spawn: { kinds: { scribe: { command: 'cat > "$HOME/task"', maxDailyRuns: 1 } } },
  });
  const spawn = (name, content) => ({ kind: 'spawn', name, content });
  const { pending, refused } = await decide(box, spawn('scribe', 'One.\r\n  Two.\n'), spawn('scrib', 'x'));
  expect([pending[0].content, refused[0].why]).toEqual([
    'One.\n  Two.',
    expect.stringContaining('Did you mean scribe?'),
  ]);
  expect((await box.run(`loopkeeper approve ${pending[0].id}`)).stdout).toContain(`Started the spawn ${pending[0].id}`);
  await until(() => box.ledger('spawns', { type: 'spawn.done' }).length > 0);
  expect(box.read('../task').trim()).toBe('One.\n  Two.');
  const second = await box.run(`loopkeeper approve ${(await file(spawn('scribe', 'More.'))).id}`);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('the spawn was not started') });
});

const NOTE = { kind: 'note', name: 'plan', body: 'two  spaces\nand a line' };
const handled = (handler) => ({ policy: { note: { handler } } });

test('a handler gets the entry and its own secrets, and its undo gets what it printed', async () => {
  const handler = {
    command: 'cat > got; echo noise >&2; echo id-$(printf %s $API_TOKEN | wc -c)',
    undo: 'cat > undone',
    secrets: 'API_TOKEN',
  };
  const { box, store, file } = await filing(handled(handler), SECRET);
  const { id, why } = await file(NOTE);
  expect(why).toBe('policy.note.default is draft by default');
  await approve(store, id);
  expect(box.read('got')).toBe(`${JSON.stringify(NOTE)}\n`);
  box.write('.auto-disabled', '');
  expect(await takeBack(store, id, { why: 'no use' })).toMatchObject({ state: 'rolled_back', by: 'loop' });
  expect(box.read('undone')).toBe('id-14\n');
});

test.each([
  [{ command: 'true', undo: 'echo gone >&2; exit 4' }, 'undo exited 4: gone'],
  [{ command: 'true' }, 'policy.note.handler.undo is not set'],
  [{ command: 'seq 5000', undo: 'true' }, 'Undo it by hand'],
])('an undo that cannot be done says so, and the action stands: %j', async (handler, message) => {
  const { store, file, current } = await filing(handled(handler));
  const { id } = await approve(store, (await file(NOTE)).id);
  await expect(takeBack(store, id, { why: 'no use' })).rejects.toThrow(message);
  expect(current(id).state).toBe('applied');
});

test('without a handler an entry waits, and one that had to be masked never runs', async () => {
  const { box, store, file } = await filing({}, SECRET);
  const leaky = { ...NOTE, body: 'hunter2hunter2' };
  const [plain, masked] = [await file(NOTE), await file(leaky)];
  await expect(approve(store, plain.id)).rejects.toThrow('cannot carry out');
  box.write('loopkeeper.yaml', JSON.stringify(handled({ command: 'true' })));
  expect((await approve(store, plain.id)).state).toBe('applied');
  await expect(approve(store, masked.id)).rejects.toThrow('not kept exactly');
  expect((await file(leaky)).why).toContain('holds a secret');
});
