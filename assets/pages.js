// Sends the dashboard's forms to the API, and keeps the page up to date. The server renders everything.

const TOAST_MS = 6000;
const main = document.querySelector('main');

/** Whether the operator has typed or chosen something that has not been sent. */
function isEdited(field) {
  if (field.matches('select')) return field.value !== (field.querySelector('[selected]') ?? field.options[0])?.value;
  return field.value !== field.defaultValue;
}

const holdsWork = (node) => [...(node.querySelectorAll?.('form :is(input, select, textarea)') ?? [])].some(isEdited);

const keyOf = (node) => `${node.nodeName}#${node.getAttribute?.('id') ?? ''}`;

/** Changes only what differs, so that focus, scrolling, open folds and selected text all stay. */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  // An edited form also keeps the version that it was loaded with, so that the server can tell that it is stale.
  if (old.matches('form') && (holdsWork(old) || old.ariaBusy)) return;
  if (old.matches('output')) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === 'open' || value === old.getAttribute(name)) continue;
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

function filterJobs() {
  const words = document.querySelector('#filter')?.value.toLowerCase().split(/\s+/) ?? [];
  for (const row of document.querySelectorAll('#jobs tbody tr')) {
    const text = `${row.cells[0].textContent} ${row.cells[1].textContent}`.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

const UNREACHABLE = 'The server does not answer. Is "loopkeeper serve" still running?';

let timer;
let turn = 0;

function refreshLater() {
  const seconds = Number(main.dataset.refresh);
  if (seconds) timer = setTimeout(() => (isInTheWay() ? refreshLater() : refresh()), seconds * 1000);
}

/** Another decision's Approve must not slide under a pointer that is about to press this one. */
const isInTheWay = () =>
  document.hidden || (matchMedia('(hover: hover)').matches && main.querySelector('[id^="approve-"] button:hover'));

async function refresh() {
  clearTimeout(timer);
  const mine = ++turn;
  const [response, text] = await fetch(location.href)
    .then(async (answer) => [answer, await answer.text()])
    .catch(() => []);
  if (mine !== turn) return;
  const page = response?.ok && new DOMParser().parseFromString(text, 'text/html');
  if (page) {
    morph(main, page.querySelector('main'));
    document.title = page.title;
    filterJobs();
  }
  const cause = response?.status === 401 ? 'The server has a new link. Open that.' : 'Reload it to see why.';
  const notice = page ? '' : `This page is out of date. ${response ? cause : UNREACHABLE}`;
  if (document.querySelector('#stale').textContent !== notice) document.querySelector('#stale').textContent = notice;
  refreshLater();
}

let toastTimer;

function toast(text) {
  const element = document.querySelector('#toast');
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), TOAST_MS + text.length * 50);
}

/** An empty field is left out. In a form of settings, only edits are sent, and an emptied one is null. */
function bodyOf(form) {
  const isSettings = form.matches('.settings');
  const entries = [...form.querySelectorAll('[name]')].flatMap((field) => {
    const { name, type, value } = field;
    if (type === 'hidden') return [[name, JSON.parse(value)]];
    if (isSettings && !isEdited(field)) return [];
    if (value === '' && type !== 'textarea') return isSettings ? [[name, null]] : [];
    return [[name, type === 'number' ? Number(value) : value]];
  });
  return JSON.stringify(Object.fromEntries(entries));
}

/** An answer may be a success and still hold news: an action that ran and failed, a run that has to wait, another pause. */
function newsOf({ state, why, launch, reason, note, job, stillPaused }, done) {
  if (job && stillPaused?.some((pause) => !pause.job))
    return 'Its own pause is lifted, but everything is still paused.';
  if (launch === false && reason) return `It is kept, and has not started: ${reason}`;
  if (['failed', 'refused', 'superseded', 'expired'].includes(state)) return `It is ${state}: ${why}`;
  return note ? `${done} ${note}` : done;
}

async function send(form) {
  const { method, path, done, confirm: question } = form.dataset;
  if (form.ariaBusy || (question && !confirm(question))) return;
  const output = form.querySelector('output');
  output.textContent = '';
  form.ariaBusy = 'true';
  try {
    const body = method === 'DELETE' ? undefined : bodyOf(form);
    const response = await fetch(path, { method, body, headers: body && { 'Content-Type': 'application/json' } });
    const answer = await response.json();
    if (response.ok) {
      // Text left in another form of a card that is now settled would keep the card on the page.
      for (const each of form.closest('.card')?.querySelectorAll('form') ?? [form]) each.reset();
      toast(newsOf(answer, done));
    } else {
      output.textContent = answer.error;
    }
  } catch {
    output.textContent = UNREACHABLE;
  }
  form.ariaBusy = null;
  const said = output.textContent;
  await refresh();
  // It was decided elsewhere, and the form has gone with it.
  if (said && !form.isConnected) toast(said);
}

document.addEventListener('submit', (event) => {
  event.preventDefault();
  send(event.target);
});

document.addEventListener('input', ({ target }) => {
  if (target.id === 'filter') filterJobs();
});

document.addEventListener('keydown', (event) => {
  const { key, target, ctrlKey, metaKey } = event;
  if (key === 'Enter' && (ctrlKey || metaKey)) target.form?.requestSubmit();
  const filter = document.querySelector('#filter');
  if (key !== '/' || !filter || ctrlKey || metaKey || target.matches('input, textarea')) return;
  event.preventDefault();
  filter.focus();
});

document.addEventListener('visibilitychange', () => {
  if (!document.hidden && main.dataset.refresh) refresh();
});

refreshLater();
