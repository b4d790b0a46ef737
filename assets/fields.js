// What the operator has typed into a form, as against what the server drew there.

export const fieldsOf = (node) => [...(node.querySelectorAll?.('form :is(input, select, textarea)') ?? [])];

export const drawnValue = (field) =>
  field.matches('select') ? (field.querySelector('[selected]') ?? field.options[0])?.value : field.defaultValue;

/** Whether the operator has typed or chosen something that has not been sent. */
export const isEdited = (field) => field.value !== drawnValue(field);

export const holdsWork = (node) => fieldsOf(node).some(isEdited);

/** An editor replaces something that others may change too, and so says which version it was drawn from. */
export const versionField = (form) => form.querySelector('[name="version"]');

export const valuesOf = (form) => new Map(fieldsOf(form).map((field) => [field, field.value]));

/** An empty field is left out. In a form of settings, only edits are sent, and an emptied one is null. */
export function bodyOf(form) {
  const isSettings = form.matches('.settings');
  const entries = fieldsOf(form).flatMap((field) => {
    const { name, type, value } = field;
    if (type === 'hidden') return [[name, JSON.parse(value)]];
    if (isSettings && !isEdited(field)) return [];
    if (value === '' && type !== 'textarea') return isSettings ? [[name, null]] : [];
    return [[name, type === 'number' ? Number(value) : value]];
  });
  return Object.fromEntries(entries);
}

/** Changes what a field counts as drawn with. One that was never typed in would follow that by itself. */
function redraw(field, drawn) {
  const { value } = field;
  field.defaultValue = drawn;
  if (field.value !== value) field.value = value;
}

/** The server has taken the values `sent`. Whatever was typed since then stays, as work that is still to be sent. */
export function markSent(form, sent, version) {
  const isEditor = versionField(form) !== null;
  for (const [field, value] of sent) {
    if (field.type === 'hidden') continue;
    if (isEditor) redraw(field, value);
    else if (field.value === value) field.value = drawnValue(field);
    else if (field.matches('textarea') && field.value.startsWith(value))
      field.value = field.value.slice(value.length).trimStart();
  }
  if (isEditor) versionField(form).value = JSON.stringify(version);
}
