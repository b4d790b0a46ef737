// The ways in which an action could slip past what the operator wrote.
import { expect, test } from 'vitest';
import { undo } from '../../../src/core/actions/operator.ts';
import { rule } from '../../../src/core/actions/policy.ts';
import { recordSnapshot } from '../../../src/features/equilibrium/snapshot.ts';
import { proposalApply } from '../../../src/features/proposal-apply/apply.ts';
import { parseConfig } from '../../support/features.ts';
import { command, fileEdit, filing, script } from '../../support/filing.ts';
import { block, FILE } from '../../support/proposals.ts';

const AUTO = { default: 'auto' };
const PUSH = { ...command('echo', 'push'), cwd: "it's here" };
const PRIVATE = fileEdit('notes/private/a.md', '', 'x');
const handled = (rules) => ({ policy: { automation: { handler: { command: 'true', undo: 'true' }, ...rules } } });
const commands = (targets, more = AUTO) => ({ policy: { command: { ...more, targets } } });
const files = (targets) => ({ policy: { file_edit: { targets } } });
const gated = (gate) => ({
  policy: { command: AUTO, file_edit: AUTO },
  equilibrium: { dimensions: { d: { file: 'd.json' } }, gates: { g: { dimension: 'd', ...gate } } },
});
const hard = (targets) => gated({ type: 'hard', targets });

test.each([
  ['a blocked command in another folder', commands({ 'echo push': 'block' }), PUSH, 'refused'],
  ['an allowed command in another folder', commands({ 'echo push': 'auto' }, {}), PUSH, 'pending'],
  [
    "a domain's command elsewhere",
    { ...commands(), trust: { domains: { a: { targets: 'echo push' } } } },
    PUSH,
    'pending',
  ],
  ['a gated command in another folder', hard('echo p*'), PUSH, 'refused'],
  ['a folder without its slash', files({ 'notes/': 'auto', 'notes/private': 'block' }), PRIVATE, 'refused'],
  ['a folder in two spellings', files({ 'notes/': 'auto', '~/work/notes/': 'block' }), PRIVATE, 'refused'],
  ['a gated folder', hard('notes/private/'), PRIVATE, 'refused'],
  ['a gated pattern', hard('~/work/notes/*.md'), PRIVATE, 'refused'],
  ['a gated ending', hard('*.md'), PRIVATE, 'refused'],
  ['a file that no gate covers', hard(['notes/*.txt', 'notes/priv']), PRIVATE, 'applied'],
  ["an edit of a gate's data", hard('other'), fileEdit('d.json', '12', '99'), 'refused'],
  ['a full scope that one value gives', gated({ type: 'scope', most: 12, kinds: 'command' }), PUSH, 'refused'],
  ['a scope with room', gated({ type: 'scope', most: 13, kinds: 'command' }), PUSH, 'applied'],
  ['a borrowed name', handled({ targets: { a: 'auto' } }), { kind: 'automation', target: 'a', name: 'b' }, 'pending'],
  [
    'a schedule',
    handled({ ...AUTO, targets: { b: 'block' } }),
    { kind: 'automation', cron: '@daily', name: 'b' },
    'refused',
  ],
  ['no name', handled({ targets: { a: 'auto' } }), { kind: 'automation', cron: 'a', title: 'b' }, 'refused'],
  ['a path for a name', {}, { kind: 'memory', path: 'a', content: 'Text.' }, 'refused'],
  ['hidden marks', commands(), command('echo', 'a\u{e0158}\ufe01'), 'refused'],
  ['a row of joiners', commands(), command('echo', 'é\u200c\u200d'), 'refused'],
  ['emoji', commands(), command('echo', '⚠️ ❤️‍🔥 1️⃣'), 'applied'],
])('%s', async (_name, config, entry, state) => {
  const { store, file } = await filing(config, { "it's here/x": '', 'notes/private/x': '', 'd.json': '12' });
  await recordSnapshot(store);
  expect(await file(entry)).toMatchObject({ state });
});

test('a gate gives the same answer for a file however it is asked about', async () => {
  const { box, store } = await filing(hard('notes/*'));
  expect(['notes/a', box.at('notes/a')].map((name) => rule(store, 'file_edit', name).stage)).toEqual(['gate', 'gate']);
});

test('what was undone does not return under another reason', async () => {
  const { store, file } = await filing(handled(AUTO));
  const { id } = await undo(store, (await file({ kind: 'automation', name: 'a', when: '@daily', reason: 'one' })).id);
  const again = await file({ when: '@daily', name: 'a', kind: 'automation', reason: 'two' });
  expect(again).toMatchObject({ state: 'refused', why: `the same change was undone as ${id}` });
  expect((await file({ kind: 'automation', name: 'a', when: '@weekly' })).state).toBe('applied');
});

test('a policy that is tightened while one command runs holds for the next', async () => {
  const { box, store } = await filing(commands(), {
    stricter: JSON.stringify(commands({}, { default: 'block' })),
    [FILE]: block([script('cp stricter loopkeeper.yaml'), command('touch', 'ran')]),
  });
  const { events } = await proposalApply(store);
  expect([events.at(-1).type, box.exists('ran')]).toEqual(['action.refused', false]);
});

test.each([
  [{ escalate: 0.5 }, 'trust.levels.escalate must be at most 0.4, the score for warn'],
  [{ allow: 0.5 }, 'trust.levels.allow must be at least 0.6, the score for allow_if_mandated'],
])('levels that are out of order are a mistake: %j', (levels, message) => {
  expect(() => parseConfig(JSON.stringify({ trust: { levels } }), 'f')).toThrow(message);
});
