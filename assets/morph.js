// Bringing the page up to date with a newer drawing of it.
import { conflictIn, showConflict } from './conflict.js';
import { keepDraft } from './drafts.js';
import { drawnValue, fieldsOf, holdsWork, isEdited } from './fields.js';
import { clearRefusal } from './refusals.js';

/** Attributes of which the server knows nothing. */
const OUR_OWN = ['open', 'aria-disabled'];

const keyOf = (node) => `${node.nodeName}#${node.getAttribute?.('id') ?? ''}`;

/** Changes only what differs, so that focus, scrolling, open folds and selected text all stay. */
export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches('form')) morphForm(old, fresh);
  else if (!old.matches('output')) morphElement(old, fresh);
}

/** The fields and the version change together or not at all, so that a version is always that of the text shown. */
function morphForm(old, fresh) {
  if (old.ariaBusy) return;
  const differs = (field) => field.type !== 'hidden' && field.value !== fresh.elements[field.name]?.value;
  if (holdsWork(old) && fieldsOf(old).some(differs)) {
    showConflict(old, fresh);
    return;
  }
  if (conflictIn(old)) clearRefusal(old);
  morphElement(old, fresh);
  // A field that was ever typed in no longer follows its markup.
  for (const field of fieldsOf(old).filter(isEdited)) field.value = drawnValue(field);
  keepDraft(old);
}

function morphElement(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (OUR_OWN.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const wanted = new Set([...fresh.childNodes].map(keyOf));
  const drop = (node) => holdsWork(node) || node.remove();
  for (const node of [...old.childNodes]) if (!wanted.has(keyOf(node))) drop(node);
  const spare = new Map([...old.childNodes].map((node) => [keyOf(node), []]));
  for (const node of old.childNodes) spare.get(keyOf(node)).push(node);
  let place = old.firstChild;
  for (const node of [...fresh.childNodes]) {
    const twin = spare.get(keyOf(node))?.shift();
    if (twin) morph(twin, node);
    // Moving a node takes its focus away, so the one that has it stays where it is.
    if (twin && (twin === place || twin.contains(document.activeElement))) place = twin.nextSibling;
    else old.insertBefore(twin ?? node, place);
  }
  for (const node of [...spare.values()].flat()) drop(node);
}
