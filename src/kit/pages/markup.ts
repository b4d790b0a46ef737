// HTML in which every value is text, unless it is itself markup from here.
import { html as escaping } from 'hono/html';
import type { HtmlEscapedString } from 'hono/utils/html';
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
