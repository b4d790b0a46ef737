// A refusal beside its button. One that speaks of how things stand, such as a pause or a run, goes when they change.
import { conflictIn } from './conflict.js';

/** Not all that a refusal may speak of is on the page, so none outlasts this. */
const LASTS_MS = 20_000;

/** For each such refusal, its timer, and how things stood on the first page that was drawn after it. */
const passing = new Map();

export function clearRefusal(form) {
  clearTimeout(passing.get(form)?.timer);
  passing.delete(form);
  form.querySelector('output').textContent = '';
}

function expire(form) {
  if (!conflictIn(form)) clearRefusal(form);
}

/** One that `isAboutInput` stays until the form is sent again. */
export function showRefusal(form, text, isAboutInput) {
  clearRefusal(form);
  form.querySelector('output').textContent = text;
  if (!isAboutInput) passing.set(form, { timer: setTimeout(() => expire(form), LASTS_MS + text.length * 50) });
}

/** `page` has just been brought up to date. */
export function expireRefusals(page) {
  const marks = [...page.querySelectorAll('.badge, form, .notice, #resting')];
  const standing = marks.map((mark) => (mark.matches('.badge') ? mark.textContent : mark.id)).join();
  for (const [form, refusal] of passing) {
    refusal.standing ??= standing;
    if (refusal.standing !== standing) expire(form);
  }
}
