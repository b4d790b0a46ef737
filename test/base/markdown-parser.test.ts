// Every reader of Markdown goes by one parser, so they agree on what is code and what is a cell.
import { describe, expect, test } from 'vitest';
import { criteriaOf } from '../../src/adapters/github/criteria.ts';
import { MB } from '../../src/base/files.ts';
import { appendShared, splitLines } from '../../src/base/shared-file.ts';
import { findBlocks, renderBlock } from '../../src/core/actions/blocks.ts';
import { passagesOf, splitNotes } from '../../src/features/agent-loops/engine/passages.ts';
import { linksIn } from '../../src/features/memory/brain/embedded-doctor.ts';
import { notesIn } from '../../src/features/memory/notes/notes.ts';
import { citationsIn } from '../../src/features/stale/citations.ts';
import { proseOf } from '../../src/features/stale/load.ts';
import { prose } from '../../src/kit/pages/prose.ts';
import { sandbox } from '../support/sandbox.ts';

const cited = (text) => proseOf(text).flatMap((line) => citationsIn(line.text).map(({ path }) => path));
const proposalsIn = (text) => findBlocks(splitLines(Buffer.from(text)), 'UTC');

describe('a fence that opens on a list item', () => {
  const FENCED = '- ```md\n  - [ ] [shown](shown.md)\n  ```\n';
  const TEXT = `${FENCED}- [ ] [real](real.md) [T1]\n`;

  test('hides what is in it, and nothing after it', () => {
    expect(linksIn(TEXT)).toEqual([{ form: 'path', target: 'real.md' }]);
    expect(cited(TEXT)).toEqual(['real.md']);
    expect(criteriaOf({ body: TEXT })).toEqual(['[real](real.md) [T1]']);
    expect(notesIn(Buffer.from(TEXT)).map(({ line }) => line)).toEqual([4]);
    expect(passagesOf(TEXT).at(-1).cites).toEqual(['T1']);
    expect(String(prose(TEXT))).toContain('</pre></li><li>[ ] [real](real.md) [T1]</li>');
  });

  test('hides no proposal, and can quote one', () => {
    const block = renderBlock(0, 's', []);
    expect(proposalsIn(`${FENCED}\n${block}\n`)).toMatchObject({ blocks: [{ line: 5 }], broken: [] });
    expect(proposalsIn(`- ~~~\n${block.replace(/^/gm, '  ')}\n  ~~~\n`)).toEqual({ blocks: [], broken: [] });
  });

  test.each(['- ~~~', '- Not to be applied:\n  ~~~'])(
    'quotes a proposal pasted without indenting under %j',
    (opener) => {
      const block = renderBlock(0, 's', []);
      const found = proposalsIn(`${opener}\n## Audit\n${block}\n  ~~~\n\n${renderBlock(0, 'real', [])}\n`);
      expect(found).toMatchObject({ blocks: [{ source: 'real' }], broken: [] });
    },
  );

  test.each([FENCED, '- ```\n  left open\n'])('is not closed by what we append: %j', (text) => {
    const box = sandbox({ 'a.md': text });
    appendShared(box.at('a.md'), 'Title', 'Ours.');
    expect(box.read('a.md')).toBe(`${text}\nOurs.\n`);
  });
});

test.each(['- ', '> ', '1. > '])('a line of a hundred %j hides nothing after it', (mark) => {
  const deep = `${mark.repeat(100)}x\n\n`;
  expect(cited(`${deep}[real](real.md)\n`)).toEqual(['real.md']);
  expect(proposalsIn(`${deep}~~~\n${renderBlock(0, 's', [])}\n~~~\n`)).toEqual({ blocks: [], broken: [] });
});

test('an escaped bar stays in its cell, and a cell too many is still shown', () => {
  const markup = String(prose('| a | b |\n|---|---|\n| x \\| y | `p \\| q` |\n| 1 | 2 | 3 |'));
  expect(markup).toContain('<tr><td>x | y</td><td><code>p | q</code></td></tr><tr><td>1</td><td>2</td><td>3</td></tr>');
});

test('on a page, an address, a definition and an entity stay the text that they are', () => {
  const markup = String(prose('[a]: https://example.org\n\n[a] <https://example.org> &#x202e; __init__ <!-- c -->'));
  expect(markup).toBe(
    '<div class="prose"><p>[a]: https://example.org</p><p>[a] &lt;https://example.org&gt; &amp;#x202e; __init__ &lt;!-- c --&gt;</p></div>',
  );
});

test('a tag holds Markdown, and a comment none', () => {
  const text = '<example>\n```\n[a](a.md)\n\n```\n[b](b.md)\n</example>\n\n<!--\n\n```\n[c](c.md) -->\n[d](d.md)\n';
  expect(cited(text)).toEqual(['b.md', 'd.md']);
});

test("a heading in a fence does not start a report's notes", () => {
  const notes = 'Keep this.\n```\n## Updated notes\n```';
  expect(splitNotes(`Done.\n## Updated notes\n${notes}`, 100)).toEqual({ body: 'Done.', notes });
});

test.each(['[', '[a](', 'a <!--', '### Proposals (machine-readable)\n````\n'])(
  'a megabyte of %j is read in seconds',
  (unit) => {
    const text = `${unit.repeat(MB / unit.length)}](a)`;
    const before = process.cpuUsage();
    for (const read of [linksIn, cited, prose, proposalsIn]) read(text);
    expect(process.cpuUsage(before).user / 1e6).toBeLessThan(15);
  },
);
