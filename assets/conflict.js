// An editor whose file has changed under it shows the newer text beside the operator's, until they choose.
import { drawnValue, fieldsOf, versionField } from './fields.js';

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

/** The whole of a text, or of a form of settings those that differ. */
function newerText(form, fresh) {
  const text = fresh.querySelector('textarea');
  if (text) return text.defaultValue || '(It is empty.)';
  const lines = fieldsOf(fresh).flatMap((field) => {
    const [now, was] = [field, form.elements[field.name]].map((each) => drawnValue(each) || 'not set');
    return field.type === 'hidden' || now === was ? [] : `${field.closest('label').textContent}: ${now} (was ${was})`;
  });
  return lines.join('\n') || 'None of the settings here has changed, only others.';
}

export const conflictIn = (form) => form.querySelector('.conflict');

/** `fresh` is the same form as the server draws it now. The button that overwrites carries the version beside it. */
export function showConflict(form, fresh) {
  const version = versionField(fresh)?.value;
  if (version === conflictIn(form)?.dataset.version) return;
  conflictIn(form)?.remove();
  if (version === versionField(form)?.value) return;
  const panel = element(
    'div',
    { className: 'conflict' },
    element('p', { role: 'status' }, 'The file has changed since you began to edit. It now says:'),
    element('pre', { tabIndex: 0 }, newerText(form, fresh)),
    element(
      'div',
      { className: 'controls' },
      element('button', { className: 'danger', value: version }, 'Overwrite it with mine'),
      element('button', { type: 'reset' }, 'Discard mine'),
    ),
  );
  panel.dataset.version = version;
  form.querySelector('output').before(panel);
}
