// Unsent text outlasts a link, Back and a reload, within its tab. The browser's own way of doing that is turned off,
// since it puts the old text into a form that carries the new version.
import { showConflict } from './conflict.js';
import { drawnValue, fieldsOf, holdsWork, isEdited, versionField } from './fields.js';

const keyOf = (form) => `draft ${form.dataset.path} ${form.id}`;

export function keepDraft(form) {
  const kept = fieldsOf(form).filter((field) => versionField(form) || isEdited(field));
  const draft = Object.fromEntries(kept.map((field) => [field.name, [drawnValue(field), field.value]]));
  try {
    // First, so that a draft which does not fit leaves no older one behind.
    sessionStorage.removeItem(keyOf(form));
    if (holdsWork(form)) sessionStorage.setItem(keyOf(form), JSON.stringify(draft));
  } catch {
    // Storage is full or turned off. The text is still in the form.
  }
}

function draftOf(form) {
  try {
    return JSON.parse(sessionStorage.getItem(keyOf(form)));
  } catch {
    return null;
  }
}

export function restoreDrafts() {
  for (const form of document.forms) {
    const draft = draftOf(form);
    if (!draft) continue;
    const fresh = form.cloneNode(true);
    for (const field of fieldsOf(form).filter(({ name }) => draft[name])) {
      const [drawn, value] = draft[field.name];
      if (versionField(form)) field.defaultValue = drawn;
      field.value = value;
    }
    showConflict(form, fresh);
    form.closest('details')?.setAttribute('open', '');
  }
}
