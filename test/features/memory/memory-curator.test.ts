import fs from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sha256 } from '../../../src/base/text.ts';
import { actionEvent, actionLedger } from '../../../src/core/actions/ledger.ts';
import { approve, deny, undo } from '../../../src/core/actions/operator.ts';
import { actionById } from '../../../src/core/actions/queries.ts';
import { findRedundant } from '../../../src/features/memory/curator/compare.ts';
import { memoryCurator } from '../../../src/features/memory/curator/curate.ts';
import { memoryMerge } from '../../../src/features/memory/notes/memory-merge.ts';
import { notesIn } from '../../../src/features/memory/notes/notes.ts';
import { proposalApply } from '../../../src/features/proposal-apply/apply.ts';
import { AUTO_NOTES, note, propose } from '../../support/proposals.ts';
import { sandbox } from '../../support/sandbox.ts';

const RETRY = '- Retry the feed once before giving up.\n';
const TWICE = `# Tips\n\n${RETRY}- Invoices go out on Mondays.\n${RETRY}`;
const ONCE = TWICE.slice(0, -RETRY.length);

const curate = async (store) => (await memoryCurator(store, true)).proposed;

async function proposed(files = {}) {
  const box = sandbox({ 'memory/tips.md': TWICE, ...files });
  const store = await box.store();
  const [merge] = await curate(store);
  return { box, store, merge };
}

test.each([
  ['case and punctuation', '- Retry the feed once.\n- retry the **feed** once\n', [['duplicate', 2]]],
  [
    'three copies',
    RETRY.repeat(3),
    [
      ['duplicate', 2],
      ['duplicate', 3],
    ],
  ],
  ['a fuller wording', `- Always retry the feed once before giving up.\n${RETRY}`, [['near-duplicate', 2]]],
  ['a new number', 'The feed times out after 30 seconds.\n\nThe feed times out after 90 seconds.\n', [['outdated', 1]]],
  ['a reversal', `- Never retry the feed once before giving up.\n${RETRY}`, [['outdated', 1]]],
  ['Chinese', '- 订阅源失败时重试一次\n- 订阅源失败时重试一次。\n', [['duplicate', 2]]],
  ['short lines', '- See above\n- See above\n', []],
  ['a log', '- 2026-01-01 the backup ran and was checked\n- 2026-01-02 the backup ran and was checked\n', []],
  ['two subjects', '## a\nIt times out after 30 seconds here.\n## b\nIt times out after 90 seconds here.\n', []],
  ['code and front matter', `---\n${RETRY}---\n\`\`\`\n${RETRY}\`\`\`\n${RETRY}`, []],
  ['an item with more under it', `${RETRY}${RETRY}\n  But not at night.\n`, []],
])('finding: %s', (_name, text, expected) => {
  const notes = notesIn(Buffer.from(text)).map((each) => ({ ...each, file: 'a.md', applied: false, modifiedAt: 0 }));
  expect(findRedundant(notes, () => true).map(({ relation, goes }) => [relation, goes.line])).toEqual(expected);
});

test('a merge waits under any policy, shows what goes, and is undone byte for byte', async () => {
  const original = `\ufeff${TWICE.replaceAll('\n', '\r\n').trimEnd()}`;
  const box = sandbox({
    'loopkeeper.yaml': 'policy: { memory_merge: { default: auto, targets: { tips.md: auto } } }',
    'memory/tips.md': original,
    'memory/2026-01-01.md': TWICE,
    'memory/dream-digest-2026-01-01.md': TWICE,
  });
  const before = box.snapshot();
  expect((await box.run('memory-curator --dry-run --json')).json.proposed).toHaveLength(1);
  expect(box.snapshot()).toEqual(before);
  const first = (await box.run('memory-curator --json')).json;
  const again = (await box.run('memory-curator --json')).json;
  expect([Object.keys(again), again.skipped]).toEqual([Object.keys(first), expect.stringContaining('today')]);
  await proposalApply(await box.store());
  expect(box.read('memory/tips.md')).toBe(original);

  const shown = `  tips.md:5 goes, for tips.md:3\n  - ${RETRY}  = ${RETRY}`;
  expect((await box.run('loopkeeper proposals')).stdout).toContain(shown);
  expect((await box.run('loopkeeper review', { input: 'a\n' })).stdout).toContain(shown);
  expect(box.read('memory/tips.md')).toBe(`\ufeff${ONCE.replaceAll('\n', '\r\n')}`);
  await undo(await box.store(), first.proposed[0].id);
  expect(box.read('memory/tips.md')).toBe(original);
});

test("an applied note gives way to a later one of its name, and to the operator's own", async () => {
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify(AUTO_NOTES), 'memory/mine.md': RETRY });
  const store = await box.store();
  propose(box, note('hours', 'Send at nine.'), note('retry', RETRY.slice(2)), note('hours', 'Mornings are bad; wait.'));
  await proposalApply(store);
  const merges = await curate(store);
  expect(merges).toMatchObject([{ target: 'applied-notes.md', reason: '1 duplicate, 1 outdated note' }]);
  await approve(store, merges[0].id);
  expect(box.read('memory/applied-notes.md').match(/^> .*/gm)).toEqual(['> Mornings are bad; wait.']);
});

test('it is not proposed again while pending, nor after a denial even if the file changes', async () => {
  const { box, store, merge } = await proposed();
  const journal = box.read('memory/feedback-proposals.md');
  expect(await curate(store)).toEqual([]);
  expect(box.read('memory/feedback-proposals.md')).toBe(journal);
  await deny(store, merge.id);
  box.write('memory/tips.md', `New words.\n\n${TWICE}`);
  expect(await curate(store)).toEqual([]);
  expect(box.ledger('auto-action-log')).toHaveLength(2);
});

test('a changed file or a lost twin stops it, and the next run looks again', async () => {
  const { box, store, merge } = await proposed();
  box.append('memory/tips.md', '- Something new.\n');
  await expect(approve(store, merge.id)).rejects.toThrow('has changed');
  expect(await curate(store)).toHaveLength(1);

  const other = await proposed({ 'memory/tips.md': RETRY, 'memory/z.md': RETRY });
  other.box.remove('memory/tips.md');
  await expect(approve(other.store, other.merge.id)).rejects.toThrow('was to stay');
  expect(other.box.read('memory/z.md')).toBe(RETRY);
});

test('undo keeps what was appended, and refuses after any other edit', async () => {
  const { box, store, merge } = await proposed();
  await approve(store, merge.id);
  box.write('memory/tips.md', ONCE.replace('Mondays', 'Fridays'));
  await expect(undo(store, merge.id)).rejects.toThrow('edited since');
  box.write('memory/tips.md', `${ONCE}- More.\n`);
  await undo(store, merge.id);
  expect(box.read('memory/tips.md')).toBe(`${TWICE}- More.\n`);
  expect(await curate(store)).toEqual([]);
});

test.each([
  ['before', TWICE, 'pending'],
  ['after', ONCE, 'applied'],
])('a crash %s the rename is made good', async (_when, left, state) => {
  const { box, store, merge } = await proposed();
  const intent = { to: 'applied', boot: 'an earlier boot', pid: 1, start: '0' };
  store.append(actionLedger, actionEvent('applying', merge, { by: 'operator', why: 'approved', intent }));
  box.write('memory/tips.md', left);
  expect(await curate(store)).toEqual([]);
  expect(actionById(store, merge.id).state).toBe(state);
  await approve(store, merge.id);
  await undo(store, merge.id);
  expect(box.read('memory/tips.md')).toBe(TWICE);
});

test("somebody else's entry is held to the same bounds", async () => {
  const hidden = '- Keep this \u001b[8mwell hidden.\n';
  const box = sandbox({
    'memory/tips.md': TWICE,
    'out.md': TWICE,
    'memory/2026-01-01.md': TWICE,
    'memory/h.md': hidden,
  });
  fs.symlinkSync('../out.md', box.at('memory/link.md'));
  const keep = { file: 'tips.md', line: 3, text: RETRY };
  const sound = {
    kind: 'memory_merge',
    target: 'tips.md',
    size: TWICE.length,
    sha256: sha256(TWICE),
    remove: [{ line: 5, text: RETRY, keep }],
  };
  const cases = [
    [{ target: '../out.md' }, 'not a file of notes'],
    [{ target: box.at('out.md') }, 'not a file of notes'],
    [{ target: '2026-01-01.md' }, 'not a file of notes'],
    [{ target: 'link.md' }, 'not a plain file'],
    [{ remove: 'all' }, 'a merge needs'],
    [{ remove: [{ line: 4, text: RETRY, keep }] }, 'not whole notes'],
    [{ remove: [3, 5].map((line) => ({ line, text: RETRY, keep })) }, 'was to stay'],
    [{ remove: [{ line: 5, text: RETRY, keep: { ...keep, file: '../out.md' } }] }, 'not a file of notes'],
    [
      { target: 'h.md', size: hidden.length, sha256: sha256(hidden), remove: [{ line: 1, text: hidden, keep }] },
      'control characters',
    ],
  ];
  propose(box, ...cases.map(([change]) => ({ ...sound, ...change })), sound);
  const { events } = await proposalApply(await box.store());
  expect(events.map(({ type, why }) => [type, why])).toEqual([
    ...cases.map(([, why]) => ['action.refused', expect.stringContaining(why)]),
    ['action.pending', 'only you can approve removing notes'],
  ]);
  expect([box.read('memory/tips.md'), box.read('out.md')]).toEqual([TWICE, TWICE]);
});

test('whatever the layout, a merge loses only the lines that it shows, and undoing it gives the same bytes', async () => {
  const box = sandbox();
  const context = { store: await box.store() };
  const line = fc.constantFrom(
    RETRY.trim(),
    'Café is shut on Sundays.',
    '',
    ' ',
    '## Head',
    '# Top',
    '```',
    '  more',
    '---',
  );
  await fc.assert(
    fc.asyncProperty(
      fc.array(line, { minLength: 8, maxLength: 20 }),
      fc.constantFrom('\n', '\r\n', '\r'),
      async (lines, end) => {
        const text = lines.join(end);
        const found = findRedundant(
          notesIn(Buffer.from(text)).map((each) => ({ ...each, file: 'a.md', modifiedAt: 0, applied: false })),
          () => true,
        );
        fc.pre(found.length > 0);
        box.write('memory/a.md', text);
        const remove = found.map(({ goes, stays }) => ({ ...goes, keep: stays })).sort((a, b) => a.line - b.line);
        const merge = { target: 'a.md', size: Buffer.byteLength(text), sha256: sha256(text), remove };
        await memoryMerge.apply(context, merge).outside();
        expect(box.read('memory/a.md').length + remove.map((gone) => gone.text).join('').length).toBe(text.length);
        await memoryMerge.undo(context, merge).outside();
        expect(box.read('memory/a.md')).toBe(text);
      },
    ),
    { numRuns: 150 },
  );
});
