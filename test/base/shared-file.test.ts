import fs from 'node:fs';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { inline, quoted, toMarkdown } from '../../src/base/markdown.ts';
import { appendShared, findSections, markedSection, removeRanges, splitLines } from '../../src/base/shared-file.ts';
import { appendToProposalsFile, findBlocks, readProposalsFile, renderBlock } from '../../src/core/actions/blocks.ts';
import { block } from '../support/proposals.ts';
import { sandbox } from '../support/sandbox.ts';

const hostile = fc
  .array(
    fc.oneof(
      fc.constantFrom(
        '\n',
        '\r',
        '\u2028',
        '|',
        '\\',
        '```',
        '~~~',
        '# ',
        '---',
        '<script>',
        '\x1b[2J',
        '\x9b',
        '<!-- /loopkeeper -->',
      ),
      fc.constant(block([{ cron: 'forged' }])),
      fc.string(),
    ),
  )
  .map((pieces) => pieces.join(''));

test('untrusted text forges no heading, row, fence, tag or terminal sequence', () => {
  fc.assert(
    fc.property(hostile, (text) => {
      const table = toMarkdown([{ table: { header: ['A', 'B'], rows: [[text, text]] } }], '##');
      expect(table.split('\n')).toHaveLength(3);
      expect(table.split('\n')[2].replace(/\\./g, '').match(/\|/g)).toHaveLength(3);
      const all = [table, inline(text), quoted(text)].join('\n\n');
      expect(all).not.toMatch(/^(> )?\s*#|```|~~~|<|[^\P{Cc}\n\t]/mu);
      const file = `${all}\n\n${renderBlock(0, text, [{ reason: text }])}\n`;
      expect(findBlocks(splitLines(Buffer.from(file)), 'UTC')).toMatchObject({
        blocks: [{ applies: [{ reason: text }] }],
        broken: [],
      });
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('whatever fences a person has left in the proposals file, a block that we append is found', async () => {
  const box = sandbox({ 'memory/feedback-proposals.md': '' });
  const store = await box.store();
  const fence = fc
    .tuple(fc.constantFrom('', '  ', '    ', '\t', '- ', '> ', '1. '), fc.constantFrom('```', '```json', '````', '~~~'))
    .map((parts) => parts.join(''));
  const line = fc.oneof(
    fence,
    fc.constantFrom('### Proposals (machine-readable)', '# Notes', '{"applies": []}', '- a', ''),
  );
  fc.assert(
    fc.property(fc.array(line, { maxLength: 12 }), (lines) => {
      box.write('memory/feedback-proposals.md', lines.join('\n'));
      appendToProposalsFile(store, renderBlock(0, 'ours', []));
      expect(findBlocks(readProposalsFile(store), 'UTC').blocks.at(-1)).toMatchObject({ source: 'ours' });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("adding a section and taking it out leaves a person's bytes as they were", () => {
  const box = sandbox();
  const line = fc.uint8Array({ min: 1, max: 255 }).filter((bytes) => !/```|~~~/.test(Buffer.from(bytes).toString()));
  fc.assert(
    fc.property(line, line, fc.constantFrom('\n', '\r\n'), (before, after, end) => {
      const [first, last] = [Buffer.concat([before, Buffer.from(end)]), Buffer.from(after)];
      box.write('f.md', first);
      appendShared(box.at('f.md'), 'Title', markedSection(0, ['tag'], 'ours'));
      box.append('f.md', Buffer.concat([Buffer.from('x'), last]));
      expect(
        removeRanges(box.at('f.md'), box.at('f.bak'), (lines) => findSections(lines).filter(({ intact }) => intact)),
      ).toBe(1);
      expect(fs.readFileSync(box.at('f.md'))).toEqual(Buffer.concat([first, Buffer.from('x'), last]));
    }),
    { seed: 1, numRuns: 50 },
  );
});

test.each([
  ['an edit makes it start again', (box) => box.write('f.md', `M${box.read('f.md').slice(1)}`), 2, 'Mine\n'],
  ['an append does not hold it up', (box) => box.append('f.md', 'late\n'), 1, 'mine\nlate\n'],
])('a rewrite keeps what somebody wrote in between: %s', (_name, write, attempts, left) => {
  const box = sandbox({ 'f.md': `mine\n\n${markedSection(0, [], 'ours')}\n` });
  let reads = 0;
  removeRanges(box.at('f.md'), box.at('f.bak'), (lines) => {
    if (reads++ === 0) write(box);
    return findSections(lines);
  });
  expect([reads, box.read('f.md'), fs.readdirSync(box.home)]).toEqual([attempts, left, ['f.bak', 'f.md']]);
});

test('an append that lands just before the rename outlives a crash just after it', () => {
  const box = sandbox({ 'f.md': `mine\n\n${markedSection(0, [], 'ours')}\n` });
  const prune = () => removeRanges(box.at('f.md'), box.at('f.bak'), findSections);
  const { renameSync } = fs;
  const rename = vi.spyOn(fs, 'renameSync').mockImplementationOnce(renameSync);
  rename.mockImplementationOnce((from, to) => {
    box.append('f.md', 'late\n');
    renameSync(from, to);
    throw new Error('crash');
  });
  expect(prune).toThrow('crash');
  rename.mockRestore();
  prune();
  expect([box.read('f.md'), fs.readdirSync(box.home)]).toEqual(['mine\nlate\n', ['f.bak', 'f.md']]);
});
