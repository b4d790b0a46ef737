import fs from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { carryOut, diffOf, openText } from '../../../src/core/actions/kinds/patch.ts';
import { approve, undo } from '../../../src/core/actions/operator.ts';
import { fileEdit, filing } from '../../support/filing.ts';

const AUTO = { policy: { file_edit: { default: 'auto' } } };
const DIFF = '--- a/f\n+++ b/f\n@@ -1,2 +1,3 @@\n one\n-two\n+2\n+  2b\n';

test.each([
  ['LF', 'one\ntwo\nend\n', 'one\n2\n  2b\nend\n'],
  ['CRLF and a byte-order mark', '\ufeffone\r\ntwo\r\nend\r\n', '\ufeffone\r\n2\r\n  2b\r\nend\r\n'],
  ['no last line end', 'one\ntwo\nend', 'one\n2\n  2b\nend'],
  ['mixed line ends', 'one\ntwo\nend\r\n', 'one\n2\n  2b\nend\r\n'],
  ['a secret nearby', 'one\ntwo\npassword=hunter2hunter2\n', 'one\n2\n  2b\npassword=hunter2hunter2\n'],
])('a file with %s is edited in either form, and put back byte for byte', async (_name, before, after) => {
  const { box, store, file } = await filing({}, { a: before, b: before });
  for (const entry of [fileEdit('a', 'one\ntwo', 'one\n2\n  2b'), { kind: 'file_edit', path: 'b', diff: DIFF }]) {
    fs.chmodSync(box.at(entry.path), 0o750);
    const { id, diff } = await file(entry);
    expect([diff, box.read(entry.path)]).toEqual([expect.stringContaining('-two\n+2\n+  2b\n'), before]);
    await approve(store, id);
    expect([box.read(entry.path), fs.statSync(box.at(entry.path)).mode & 0o777]).toEqual([after, 0o750]);
    await undo(store, id);
    expect(box.read(entry.path)).toBe(before);
  }
  expect(box.read('state/auto-action-log.jsonl')).not.toContain('hunter2');
});

test('any diff of ours leads from the one text to the other and back', () => {
  const text = fc
    .array(fc.constantFrom('a', 'b', '', '\n', '\n', '\n', '-- x', '++ y', '@@ z', '\\ w'))
    .map((parts) => parts.join(''));
  fc.assert(
    fc.property(text, text, fc.constantFrom(0, 3), (before, after, context) => {
      fc.pre(before !== after);
      const diff = diffOf('/f', openText(Buffer.from(before)).text, after, context);
      expect(carryOut(Buffer.from(before), diff, 'forward').toString()).toBe(after);
      expect(carryOut(Buffer.from(after), diff, 'back').toString()).toBe(before);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test('a new file is shown with its indentation, created, and removed by undo', async () => {
  const { box, store, file } = await filing();
  const { id } = await file(fileEdit('new/f.yaml', '', 'a:\n    b: 1\n'));
  expect((await box.run('loopkeeper proposals')).stdout).toMatch(/new file, \+2[\s\S]*\| \+a:\n {2}\| \+ {4}b: 1\n/);
  expect((await box.run(`loopkeeper approve ${id}`)).code).toBe(0);
  expect(box.read('new/f.yaml')).toBe('a:\n    b: 1\n');
  await undo(store, id);
  expect(box.exists('new/f.yaml')).toBe(false);
});

test.each([
  ...[
    'loopkeeper.yaml',
    '.env',
    '.ENV.local',
    '.auto-disabled',
    'loops/x.md',
    'kept/loop.md',
    'state/x',
    'd/../state/x',
  ]
    .concat('to-state/x', '~/.ssh/config', 'd/a.pem', 'd/.git/hooks/pre-commit', 'memory/feedback-proposals.md')
    .map((path) => [fileEdit(path, '', 'x'), 'no action may edit']),
  [fileEdit('f', 'three', 'x'), 'is not in the file'],
  [fileEdit('f', 'o', 'x'), 'more than once'],
  [fileEdit('f', '', 'x'), 'the file is not'],
  [fileEdit('f', 'one', 'one'), 'change nothing'],
  [fileEdit('f', 'one', 'token=abcdefgh'), 'holds a secret'],
  [fileEdit('f', 'one', 'a\rb'), 'U+000D'],
  [fileEdit('f', 'one', 'x'.repeat(64_000)), 'the most is 64000'],
  [fileEdit('gone', 'one', 'x'), 'there is no file'],
  [fileEdit('f/under', '', 'x'), 'ENOTDIR'],
  [fileEdit('.', 'one', 'x'), 'not a plain file'],
  [fileEdit('latin', 'a', 'x'), 'not UTF-8'],
  [{ kind: 'file_edit', path: 'f', diff: DIFF.replace('two', 'too') }, 'does not fit'],
  [{ kind: 'file_edit', path: 'f', diff: DIFF + DIFF }, 'of one file'],
  [{ kind: 'file_edit', path: 'f' }, 'it needs either'],
])('%#: an edit is refused with its cause', async (entry, why) => {
  const files = {
    f: 'one\ntwo\n',
    latin: Buffer.from('a\xe9', 'latin1'),
    'kept/loop.md': '',
    'loops/y': '',
    'state/y': '',
  };
  const { box, file } = await filing(AUTO, files);
  fs.symlinkSync('state', box.at('to-state'));
  fs.symlinkSync('../kept/loop.md', box.at('loops/linked.md'));
  expect(await file(entry)).toMatchObject({ state: 'refused', why: expect.stringContaining(why) });
  expect(box.read('f')).toBe(files.f);
});

test.each([
  ['the file changed', (box) => box.append('d/f', 'more\n'), 'has changed since'],
  ['the file became a link', (box) => swap(box, 'd/f', '../e/f'), 'symbolic link'],
  ['its folder became a link', (box) => swap(box, 'd', 'e'), 'symbolic link'],
])('approval edits nothing when %s', async (_name, change, why) => {
  const { box, store, file } = await filing({}, { 'd/f': 'one\n', 'e/f': 'one\n' });
  const { id } = await file(fileEdit('d/f', 'one', '1'));
  change(box);
  await expect(approve(store, id)).rejects.toThrow(why);
  expect([box.read('d/f'), box.read('e/f')]).toEqual([expect.stringMatching(/^one/), 'one\n']);
});

function swap(box, name, target) {
  box.remove(name);
  fs.symlinkSync(target, box.at(name));
}

test('an edit is not undone over a later one', async () => {
  const { box, store, file } = await filing(AUTO, { f: 'one\n' });
  const [first, second] = [await file(fileEdit('f', 'one', 'two')), await file(fileEdit('f', 'two', 'three'))];
  await expect(undo(store, first.id)).rejects.toThrow('it stays as it is');
  await undo(store, second.id);
  await undo(store, first.id);
  expect(box.read('f')).toBe('one\n');
});

test('the closest file or folder in the policy counts, by real path', async () => {
  const targets = { 'notes/': 'auto', 'notes/private/': 'block', '~/work/notes/private/ok': 'auto' };
  const { box, file } = await filing({ policy: { file_edit: { targets } } }, { 'notes/x': '', 'code/x': '' });
  fs.symlinkSync('../code', box.at('notes/out'));
  const states = [];
  for (const path of ['notes/a', 'notes/private/a', 'notes/private/ok', 'notes2/a', 'notes/out/a'])
    states.push((await file(fileEdit(path, '', 'x'))).state);
  expect(states).toEqual(['applied', 'refused', 'applied', 'pending', 'pending']);
});

test.each([
  ['a.json', '{"a": 1}', '1,', { state: 'refused', why: expect.stringContaining('would not be valid JSON') }],
  ['a.yml', 'a: 1\n---\nb: 2\n', '[', { state: 'refused', why: expect.stringContaining('would not be valid YAML') }],
  ['a.yml', 'a: 1\n---\nb: 2\n', '3', { validation: 'The diff applies, and the file is then valid YAML.' }],
  ['a.json', '// note\n{"a": 1}', '2', { state: 'pending', validation: expect.stringContaining('neither before') }],
])('%s %j with %j is checked against its format', async (path, text, newText, expected) => {
  const { file } = await filing({}, { [path]: text });
  expect(await file(fileEdit(path, '1', newText))).toMatchObject(expected);
});
