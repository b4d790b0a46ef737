// HTML in which every value is text, unless it is itself markup from here, and the pieces that pages are made of. An id
// is what lets the script bring a piece up to date in place.

import { html as escaping } from 'hono/html';
import type { HtmlEscapedString } from 'hono/utils/html';
import type { Part } from '../../base/markdown.ts';
import { printable } from '../../base/text.ts';

export type Html = HtmlEscapedString;

/** What can stand in a template. `false`, null and undefined leave nothing. */
export type Content = Html | string | number | false | null | undefined | readonly Content[];

const IS_PLAIN = /^[\n -~]*$/;

/** Escaping stops a tag, and not a terminal's colour code or a character that turns a line round. */
function tidy(value: Content): Content {
  if (typeof value === 'string') return IS_PLAIN.test(value) ? value : printable(value);
  return Array.isArray(value) ? value.map(tidy) : value;
}

/** Hono's helper gives a promise only when it is given one, which `Content` rules out. */
export const html = (strings: TemplateStringsArray, ...values: Content[]): Html =>
  escaping(strings, ...values.map(tidy)) as Html;

export const section = (id: string, title: Content, body: Content, aside?: Content): Html =>
  html`<section id="${id}"><header><h2>${title}</h2>${aside}</header>${body}</section>`;

export const heading = (id: string, title: Content, about: Content, controls?: Content): Html =>
  html`<header id="${id}" class="heading"><div><h1>${title}</h1><p>${about}</p></div><div class="controls">${controls}</div></header>`;

/** Says why there is nothing, and gives the command that changes that. */
export const empty = (text: Content, command?: string): Html =>
  html`<div class="empty"><p>${text}</p>${command && html`<pre>${command}</pre>`}</div>`;

export const fold = (id: string, summary: Content, body: Content): Html =>
  html`<details id="${id}"><summary>${summary}</summary>${body}</details>`;

/** The parser drops a newline that opens a `pre`, so it is given one to drop. */
export const verbatim = (text: Content): Html => html`<pre>\n${text}</pre>`;

export function diffText(diff: string): Html {
  const kindOf = (line: string): string | undefined =>
    /^(\+\+\+ |--- |@@|diff )/.test(line) ? 'place' : { '+': 'added', '-': 'removed' }[line.charAt(0)];
  return verbatim(diff.split(/(?<=\n)/).map((line) => html`<span class="${kindOf(line)}">${line}</span>`));
}

export type Fact = [name: string, value: Content, detail?: Content];

const isThere = (content: Content): boolean => Boolean(content) || content === 0;

/** A fact with no value is left out. */
const terms = (all: readonly Fact[]): Html[] =>
  all
    .filter(([, value]) => isThere(value))
    .map(
      ([name, value, detail]) =>
        html`<div><dt>${name}</dt><dd>${value}${isThere(detail) && html`<small>${detail}</small>`}</dd></div>`,
    );

/** In a column. */
export const facts = (all: readonly Fact[]): Html => html`<dl class="facts">${terms(all)}</dl>`;

/** Side by side, under a page's heading. */
export const figures = (all: readonly Fact[], id = 'figures'): Html =>
  html`<dl id="${id}" class="figures">${terms(all)}</dl>`;

export const dotted = (...items: Content[]): Content =>
  items.filter(isThere).map((item, i) => (i === 0 ? item : [' · ', item]));

/** A `number` is set flush right, a `wide` column is left out on a phone, and `text` takes the room that is left. */
export type Column = [title: string, kind?: 'number' | 'wide' | 'wide number' | 'text' | 'wide text' | 'name'];

/** Its cells, with an id if the script is to bring it up to date by itself. */
export type Row = Content[] | { id: string; cells: Content[] };

export function table(columns: readonly Column[], rows: readonly Row[]): Html {
  const opening = columns.map(([, kind]) => (kind ? html`<td class="${kind}">` : html`<td>`));
  function rowOf(row: Row): Html {
    const { id, cells } = Array.isArray(row) ? { id: '', cells: row } : row;
    return html`<tr${id && html` id="${id}"`}>${cells.map((cell, i) => html`${opening[i]}${cell}</td>`)}</tr>`;
  }
  return html`<div class="scroll"><table><thead><tr>${columns.map(
    ([title, kind]) => html`<th scope="col" class="${kind}">${title}</th>`,
  )}</tr></thead><tbody>${rows.map(rowOf)}</tbody></table></div>`;
}

/** A report that was worded for the terminal. */
export function partsOf(parts: readonly Part[]): Html[] {
  const columnOf = (name: string): Column => (name.endsWith('>') ? [name.slice(0, -1), 'number'] : [name]);
  return parts.map(
    ({ title, table: given, items, text }) =>
      html`${title && html`<h3>${title}</h3>`}${given && table(given.header.map(columnOf), given.rows)}${
        items &&
        html`<ul class="plain">${items.map(([first, ...rest]) => html`<li>${first}${rest.map((line) => html`<small>${line}</small>`)}</li>`)}</ul>`
      }${text && html`<p>${text}</p>`}`,
  );
}

/** Links to other cuts of one page, with the present one marked. */
export const choices = (label: string, all: readonly [label: string, href: string, isCurrent: boolean][]): Html =>
  html`<nav class="choices" aria-label="${label}">${all.map(
    ([text, href, isCurrent]) => html`<a href="${href}" aria-current="${String(isCurrent)}">${text}</a>`,
  )}</nav>`;

/** `page` counts from 1. */
export function pager(page: number, hasMore: boolean, hrefOf: (page: number) => string): Content {
  if (page === 1 && !hasMore) return undefined;
  return html`<nav class="pager" aria-label="Pages">${page > 1 && html`<a rel="prev" href="${hrefOf(page - 1)}">← Previous</a>`}
<span>Page ${page}</span>${hasMore && html`<a rel="next" href="${hrefOf(page + 1)}">Next →</a>`}</nav>`;
}

export const percent = (share: number): string => `${Number((100 * Math.min(1, Math.max(0, share))).toFixed(2))}%`;

/** A share of a whole as a bar. It only repeats a figure that stands beside it. */
export function meter(share: number, tone: string, { held = 0, tick }: { held?: number; tick?: number } = {}): Html {
  return html`<svg class="meter ${tone}" aria-hidden="true"><rect class="track" width="100%"/><rect class="held" width="${percent(share + held)}"/><rect width="${percent(share)}"/>${
    tick !== undefined && html`<line x1="${percent(tick)}" x2="${percent(tick)}" y2="100%"/>`
  }</svg>`;
}
