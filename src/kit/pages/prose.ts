// A model's Markdown, with its headings, lists, tables and code. A link, an image or a tag in it stays the text that it is.
import { blocksIn, inlineTokens, type MarkdownBlock } from '../../base/markdown-parser.ts';
import { printable } from '../../base/text.ts';
import { type Content, type Html, html, table, verbatim } from './blocks.ts';

const TAGS: Record<string, Html> = {
  strong_open: html`<b>`,
  strong_close: html`</b>`,
  em_open: html`<i>`,
  em_close: html`</i>`,
};

/** A citation such as [T3] leads to that call on the timeline, if there was one. */
function inline(text: string, calls: ReadonlySet<string>): Content {
  const cited = (piece: string, i: number): Content =>
    i % 2 === 1 && calls.has(piece.slice(1, -1)) ? html`<a href="#call-${piece.slice(1, -1)}">${piece}</a>` : piece;
  return inlineTokens(text).map(({ type, content, markup }) => {
    if (type === 'text') return content.split(/(\[T\d+\])/).map(cited);
    if (type === 'code_inline') return html`<code>${content}</code>`;
    // In a report, __init__ is far more often a name than emphasis.
    return type.endsWith('break') ? '\n' : (markup.startsWith('*') && TAGS[type]) || markup;
  });
}

export function prose(text: string, calls: ReadonlySet<string> = new Set()): Html {
  function render({ kind, content, children, mark, parent }: MarkdownBlock, i: number): Content {
    const whole = content.join('\n');
    if (kind === 'fence' || kind === 'code') return verbatim(whole);
    // Always the lowest rank, so that it cannot pass for a part of the page.
    if (kind === 'heading') return html`<h4>${inline(whole, calls)}</h4>`;
    if (kind === 'list') return html`<ul>${children.map(render)}</ul>`;
    if (kind === 'quote') return html`<blockquote>${children.map(render)}</blockquote>`;
    if (kind === 'item')
      return /\d/.test(mark)
        ? html`<li class="numbered">${mark} ${children.map(render)}</li>`
        : html`<li>${children.map(render)}</li>`;
    if (kind !== 'table')
      return parent?.kind === 'item' && i === 0 ? inline(whole, calls) : html`<p>${inline(whole, calls)}</p>`;
    const [header = [], ...rows] = children.map((row) => row.content);
    const width = rows.reduce((most, row) => Math.max(most, row.length), header.length);
    return table(
      Array.from({ length: width }, (_, column) => [header[column] ?? '']),
      rows.map((row) => row.map((cell) => inline(cell, calls))),
    );
  }
  const blocks = blocksIn(printable(text).split('\n'), 'literal');
  return html`<div class="prose">${blocks.filter(({ parent }) => !parent).map(render)}</div>`;
}
