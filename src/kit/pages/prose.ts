// A model's Markdown, with its headings, lists, tables and code. A link, an image or a tag in it stays the text that it is.
import { closes, type Fence, fenceOf } from '../../base/markdown.ts';
import { table, verbatim } from './blocks.ts';
import { type Content, type Html, html } from './markup.ts';

type Block = { kind: 'code' | 'heading' | 'item' | 'row' | 'text'; lines: string[] };

const HEADING = /^#{1,6} +/;
const BULLET = /^ *[-*+] +/;
const ITEM = /^ *([-*+]|\d+[.)]) /;

function blocksOf(text: string): Block[] {
  const blocks: Block[] = [];
  let open: Block | undefined;
  let fence: Fence | undefined;
  for (const line of text.split('\n')) {
    if (fence) {
      if (closes(line, fence)) [open, fence] = [undefined, undefined];
      else open?.lines.push(line);
      continue;
    }
    fence = fenceOf(line);
    const marked = HEADING.test(line) ? 'heading' : ITEM.test(line) ? 'item' : line.startsWith('|') ? 'row' : 'text';
    const kind = fence ? 'code' : marked;
    if (line.trim() === '') open = undefined;
    else if (open?.kind === kind && kind !== 'heading') open.lines.push(line);
    else {
      open = { kind, lines: fence ? [] : [line] };
      blocks.push(open);
    }
  }
  return blocks;
}

/** A citation such as [T3] leads to that call on the timeline, if there was one. */
function inline(text: string, calls: ReadonlySet<string>): Content {
  return text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*|\[T\d+\])/).map((piece, i) => {
    if (i % 2 === 0) return piece;
    const inner = piece.slice(1, -1);
    if (piece.startsWith('`')) return html`<code>${inner}</code>`;
    if (piece.startsWith('*')) return html`<b>${inner.slice(1, -1)}</b>`;
    return calls.has(inner) ? html`<a href="#call-${inner}">${piece}</a>` : piece;
  });
}

export function prose(text: string, calls: ReadonlySet<string> = new Set()): Html {
  const cellsOf = (line: string): string[] => line.replace(/^\||\|\s*$/g, '').split('|');
  function render({ kind, lines }: Block): Html {
    const whole = lines.join('\n');
    if (kind === 'code') return verbatim(whole);
    // Always the lowest rank, so that it cannot pass for a part of the page.
    if (kind === 'heading') return html`<h4>${inline(whole.replace(HEADING, ''), calls)}</h4>`;
    if (kind === 'text') return html`<p>${inline(whole, calls)}</p>`;
    if (kind === 'item') {
      const item = (line: string): Html =>
        html`<li class="${!BULLET.test(line) && 'numbered'} ${line.startsWith('  ') && 'inner'}">${inline(line.replace(BULLET, ''), calls)}</li>`;
      return html`<ul>${lines.map(item)}</ul>`;
    }
    const [header = [], ...rows] = lines.filter((line) => !/^[-|: ]+$/.test(line)).map(cellsOf);
    const width = rows.reduce((most, row) => Math.max(most, row.length), header.length);
    return table(
      Array.from({ length: width }, (_, i) => [header[i] ?? '']),
      rows.map((row) => ({ cells: row.map((cell) => inline(cell, calls)) })),
    );
  }
  return html`<div class="prose">${blocksOf(text).map(render)}</div>`;
}
