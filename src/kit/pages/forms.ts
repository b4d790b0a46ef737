// Controls. Each is a form that names a route of the API, and assets/pages.js sends its fields there as JSON.
import { API } from '../api/failure.ts';
import { type Content, type Html, html } from './blocks.ts';

/** `done` is said when it has worked. With `confirm`, that is asked first. */
type FormRequest = { method?: 'PUT' | 'DELETE'; path: string; done: string; confirm?: string };

/**
 * With the method `dialog`, a browser that runs no script sends nothing, and so puts no answer in an address. Without
 * `autocomplete`, Back does not put old text into a form that has a new version: assets/drafts.js brings both back.
 */
export const form = (id: string, { method, path, done, confirm }: FormRequest, body: Content, layout = 'row'): Html =>
  html`<form id="${id}" class="${layout}" method="dialog" autocomplete="off" data-method="${method ?? 'POST'}" data-path="${API}${path}" data-done="${done}"${
    confirm && html` data-confirm="${confirm}"`
  }>${body}<output role="alert"></output></form>`;

export const button = (label: string, weight?: 'primary' | 'danger'): Html =>
  html`<button class="${weight}">${label}</button>`;

/** Fields that the operator does not see. Their values keep their JSON types. */
export const fixed = (fields: Record<string, string | number | boolean>): Html[] =>
  Object.entries(fields).map(
    ([name, value]) => html`<input type="hidden" name="${name}" value="${JSON.stringify(value)}">`,
  );

/** A form that is only a button. */
export const commandButton = (
  id: string,
  label: string,
  call: FormRequest,
  fields = {},
  weight?: 'primary' | 'danger',
): Html => form(id, call, [fixed(fields), button(label, weight)]);

/** A few sentences for a model, as the field `content`. */
export const messageForm = (
  id: string,
  call: FormRequest,
  words: { label: string; send: string; most: number },
): Html =>
  form(
    id,
    call,
    html`<label>${words.label}<textarea name="content" rows="2" maxlength="${words.most}" required></textarea></label>${button(words.send, 'primary')}`,
    'stack',
  );
