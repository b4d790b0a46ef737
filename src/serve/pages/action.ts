// An action: the card on which it is decided, its line in a list, and its own page.

import { isUndoable } from '../../actions/kinds/handlers.ts';
import { expiryOf, waitingActions } from '../../actions/pending.ts';
import { PROBATION } from '../../actions/probation-rules.ts';
import { executableOf, headline } from '../../actions/proposal.ts';
import { actionStory } from '../../actions/story.ts';
import { grounds, leadOf, whyWaiting } from '../../actions/wording.ts';
import { IN_FORCE } from '../../store/ledgers/action-queries.ts';
import { type Action, editedJob, stateOf } from '../../store/ledgers/actions.ts';
import { decidedActions } from '../../store/ledgers/dashboard-queries.ts';
import { shortId } from '../../store/ledgers/run-queries.ts';
import type { Store } from '../../store/store.ts';
import { diffText, dotted, empty, facts, fold, heading, pager, section, table, verbatim } from './blocks.ts';
import { button, command, form } from './forms.ts';
import { type Page, REFRESH } from './layout.ts';
import { badge, strip } from './marks.ts';
import { type Content, type Html, html } from './markup.ts';
import { actionLink, address, fromNow, jobLink, runLink, served, timeOf, type View } from './view.ts';

const PAGE_SIZE = 25;

/** Never cut and never folded where a decision is made: what is approved is what was there to be read. */
function executable(store: Store, action: Action): Html {
  const show = action.kind === 'file_edit' || action.kind === 'memory_merge' ? diffText : verbatim;
  const output = action.result?.output.trim() && html`<p>Output</p>${verbatim(action.result.output)}`;
  return html`<div class="executable"><p>${leadOf(store, action)}</p>${action.kind !== 'cron_edit' && show(executableOf(action))}${output}</div>`;
}

function origin(view: View, action: Action): Content {
  return dotted(
    html`<code>${action.id}</code>`,
    html`from ${action.source}, ${fromNow(view, action.proposedAt)}`,
    action.run && runLink(view, action.run, `run ${shortId(action.run)}`),
    action.kind === 'cron_edit' && served(view, jobLink(view, editedJob(action), 'its job')),
  );
}

function decision({ id }: Action): Html {
  const reason = html`<input name="reason" maxlength="500" placeholder="Why not?" aria-label="Reason for denying">`;
  return html`<div class="controls">${command(`approve-${id}`, 'Approve', { path: address`/actions/${id}/approve`, done: 'Approved.' }, {}, 'primary')}${form(
    `deny-${id}`,
    { path: address`/actions/${id}/deny`, done: 'Denied.' },
    [button('Deny'), reason],
  )}</div>`;
}

export function decisionCard(store: Store, view: View, action: Action): Html {
  return html`<article id="decide-${action.id}" class="card waiting"><h3>${actionLink(view, action.id, headline(action))}</h3>
<p class="about">${origin(view, action)} · expires ${fromNow(view, expiryOf(store, action))}</p>${executable(store, action)}
${facts('facts', [...grounds(action), ['Waits because', whyWaiting(action)]])}${served(view, decision(action))}</article>`;
}

/** What became of it, with the rest in a fold. */
export function outcomeCard(store: Store, view: View, action: Action): Html {
  return html`<article id="action-${action.id}" class="card"><h3>${badge(action.state)} ${actionLink(view, action.id, headline(action))}</h3>
<p class="about">${action.why}</p>${fold(`about-${action.id}`, 'Predicted effect, validation and what executes', [
    facts('facts', grounds(action)),
    executable(store, action),
  ])}</article>`;
}

export function actionsPage(store: Store, view: View, page: number): Page {
  const waiting = waitingActions(store);
  const skip = (page - 1) * PAGE_SIZE;
  const cards = waiting.slice(skip, skip + PAGE_SIZE).map((action) => decisionCard(store, view, action));
  const decided = decidedActions(store, PAGE_SIZE + 1, skip);
  const rows = decided.slice(0, PAGE_SIZE).map((action) => ({
    id: `action-${action.id}`,
    cells: [fromNow(view, action.ts), badge(action.state), actionLink(view, action.id, headline(action)), action.why],
  }));
  const none = empty(
    'Nothing has been decided yet. The audit proposes limits from the runs on record:',
    'budget-audit && proposal-apply',
  );
  const hasMore = decided.length > PAGE_SIZE || waiting.length > skip + PAGE_SIZE;
  return {
    title: 'Actions',
    tab: 'Actions',
    refresh: REFRESH.resting,
    body: [
      heading('heading', 'Actions', 'Every change that a loop has proposed, and what became of it.'),
      cards.length > 0 && section('waiting', `Waiting for you (${waiting.length})`, cards),
      section(
        'decided',
        'Decided',
        rows.length > 0
          ? table([['When'], ['State'], ['Change', 'text'], ['Why', 'wide text']], rows)
          : page > 1
            ? empty('There are no more.')
            : none,
      ),
      pager(page, hasMore, (n) => `/actions?page=${n}`),
    ],
  };
}

export function actionPage(store: Store, view: View, action: Action): Page {
  const { events, probation, trust = [] } = actionStory(store, action);
  const isWaiting = waitingActions(store).some(({ id }) => id === action.id);
  const undo =
    IN_FORCE.includes(action.state) &&
    isUndoable(store, action) &&
    command('undo', 'Undo', {
      path: address`/actions/${action.id}/undo`,
      done: 'Undone.',
      confirm: 'Undo this change?',
    });
  const rows = events.map((line) => ({
    cells: [timeOf(view, line.ts), badge(stateOf(line)), line.by, line.why],
  }));
  const watched = probation && [
    strip(probation.map(({ status }) => status)),
    ` ${probation.length} of ${PROBATION.runs} runs`,
  ];
  return {
    title: headline(action),
    tab: 'Actions',
    refresh: REFRESH.resting,
    body: [
      heading('heading', [headline(action), ' ', badge(action.state)], origin(view, action), undo),
      isWaiting
        ? section('waiting', 'Waiting for you', decisionCard(store, view, action))
        : section('change', 'The change', [
            executable(store, action),
            facts('facts', [
              ...grounds(action),
              ['Probation', watched],
              ['Trust', trust.map(({ domain, from, to }) => `${domain}: ${from} → ${to}`).join(', ')],
            ]),
          ]),
      section('history', 'History', table([['When'], ['State'], ['By', 'wide'], ['Why', 'text']], rows)),
    ],
  };
}
