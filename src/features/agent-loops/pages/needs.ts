// What waits for the operator: questions, decisions, alerts, and what is wrong with loopkeeper's own setup.

import { count } from '../../../base/format.ts';
import { groupBy } from '../../../base/lists.ts';
import type { ActionStore } from '../../../core/actions/kinds/kinds.ts';
import { type AlertKind, type Condition, JOB_KINDS } from '../../../core/alerts/events.ts';
import { moneyNews } from '../../../core/alerts/money-news.ts';
import { configNews } from '../../../core/alerts/news.ts';
import { isSilenced as isAlertSilenced } from '../../../core/alerts/silence.ts';
import type { Alert } from '../../../core/alerts/state.ts';
import { alertId, noAlerts } from '../../../core/alerts/state.ts';
import { isUnwell, keyOfJob, type Status } from '../../../core/health/status.ts';
import { longPauses } from '../../../core/health/surroundings.ts';
import type { UncountedJob } from '../../../core/money/blind-spots.ts';
import { shortId } from '../../../core/runs/queries.ts';
import type { Store } from '../../../core/workspace/store.ts';
import { decisionCard } from '../../../kit/pages/action-cards.ts';
import { type Content, dotted, fold, type Html, html, verbatim } from '../../../kit/pages/blocks.ts';
import { commandButton, messageForm } from '../../../kit/pages/forms.ts';
import { badge, icon } from '../../../kit/pages/marks.ts';
import { prose } from '../../../kit/pages/prose.ts';
import { address, fromNow, jobLink, runLink, served, timeOf, type View } from '../../../kit/pages/view.ts';
import { type FollowUp, owedFollowUps } from '../follow-up-queries.ts';
import { LONGEST } from '../messages.ts';
import { blockedCycles, type LoopRun } from '../queries.ts';

const SHOWN = { decisions: 3, problems: 6 };

export function questionCard(view: View, { run, at, answer, conclusion }: LoopRun): Html {
  const cycle = address`/executive/cycles/${run}`;
  const [field, aside] = [
    messageForm(
      `answer-${run}`,
      { path: `${cycle}/answer`, done: 'The cycle goes on with your answer.' },
      { label: answer === null ? 'Your answer' : 'Another answer', send: 'Answer', most: LONGEST.answer },
    ),
    html`<div class="controls aside">${answer !== null && commandButton(`resume-${run}`, 'Go on now', { path: `${cycle}/resume`, done: 'The cycle goes on.' })}${commandButton(
      `give-up-${run}`,
      'Give up',
      { path: `${cycle}/cancel`, done: 'The cycle is cancelled.', confirm: 'Give this cycle up?' },
    )}</div>`,
  ];
  return html`<article id="question-${run}" class="card waiting question">${served(view, aside)}<h3>The executive asks</h3>
<p class="about">${runLink(view, run, `cycle ${shortId(run)}`)} · ${fromNow(view, at)}</p>${prose(conclusion?.question ?? '')}${
    answer !== null &&
    html`<p id="kept-${run}">Your answer is kept, and the cycle has not finished with it yet: <q>${answer}</q></p>`
  }${served(view, field)}</article>`;
}

export function followUpCard(view: View, { content, last: { run, at }, isStalled }: FollowUp): Html {
  const cycle = address`/executive/cycles/${run}`;
  const controls = html`<div class="controls">${commandButton(`retry-${run}`, 'Try again now', { path: `${cycle}/resume`, done: 'A new cycle has started.' }, {}, 'primary')}${commandButton(
    `give-up-${run}`,
    'Give up',
    { path: `${cycle}/cancel`, done: 'The follow-up is given up.', confirm: 'Give this follow-up up?' },
  )}</div>`;
  return html`<article id="owed-${run}" class="card waiting"><h3>Your follow-up has not been carried out</h3>
<p class="about">${dotted(runLink(view, run, `cycle ${shortId(run)}`), html`last tried ${fromNow(view, at)}`, !isStalled && 'the next cycle tries it again')}</p><p class="said">${content}</p>${served(view, controls)}</article>`;
}

const unanswered = (store: Store): LoopRun[] => blockedCycles(store).filter(({ answer }) => answer === null);

/** An open alert, or a trouble that the watchdog has not raised yet. */
type ShownProblem = Pick<Alert, 'kind' | 'subject' | 'name' | 'message'> & {
  alert?: Alert;
  isSilenced: boolean;
};

/** An approval and a question have cards of their own, and the jobs that are not counted have a notice. */
export function problemsOf(store: Store, status: Status): ShownProblem[] {
  const [{ troubles, at }, alerts] = [status, currentAlerts(store, status)];
  const keyOf = ({ kind, subject }: Pick<Alert, 'kind' | 'subject'>): string => `${kind} ${subject}`;
  const problems = new Map<string, ShownProblem>();
  for (const alert of alerts.filter(({ kind }) => !['approval', 'question', 'uncounted'].includes(kind))) {
    problems.set(keyOf(alert), { ...alert, alert, isSilenced: isAlertSilenced(alert, Date.parse(at)) });
  }
  for (const trouble of troubles)
    problems.set(keyOf(trouble), { isSilenced: false, ...problems.get(keyOf(trouble)), ...trouble });
  return [...problems.values()];
}

/** Since when it is open, and until when it is silenced. */
const standingOf = (view: View, { raisedAt, acknowledged, snoozedUntil = 0 }: Alert): Content =>
  dotted(
    html`raised ${fromNow(view, raisedAt)}`,
    acknowledged && 'acknowledged until it clears',
    snoozedUntil > view.now && html`snoozed until ${timeOf(view, snoozedUntil)}`,
  );

/** `jobs` are the keys that have a page to link to. */
export function problemList(view: View, problems: readonly ShownProblem[], jobs?: ReadonlySet<string>): Content {
  function item({ kind, subject, name, message: text, alert, isSilenced }: ShownProblem): Html {
    const control = (id: string, name: string, verb: string, label: string, done: string, fields = {}): Html =>
      commandButton(`${name}-${id}`, label, { path: address`/alerts/${id}/${verb}`, done }, fields);
    const silence = (id: string): Html[] => [
      control(id, 'ack', 'acknowledge', 'Acknowledge', 'Acknowledged.'),
      control(id, 'snooze', 'snooze', 'Snooze', 'Snoozed for a day.', { for: '1d' }),
    ];
    const unsilence = (id: string): Html => control(id, 'unsilence', 'unsilence', 'Unsilence', 'Unsilenced.');
    const words =
      jobs?.has(subject) && text.startsWith(name) ? [jobLink(view, subject, name), text.slice(name.length)] : text;
    return html`<li${alert && jobs && html` id="alert-${alert.id}"`}>${badge(kind, undefined, isSilenced ? 'quiet' : 'bad')}<p>${words}${alert && html`<small>${standingOf(view, alert)}</small>`}</p>${
      alert && served(view, html`<div class="controls">${(isSilenced ? unsilence : silence)(alert.id)}</div>`)
    }</li>`;
  }
  return problems.length > 0 && html`<ul class="problems">${problems.map(item)}</ul>`;
}

/** Jobs with one cause share a line. */
export function uncountedNotice(view: View, uncounted: readonly UncountedJob[]): Content {
  if (uncounted.length === 0) return undefined;
  const effect =
    uncounted.every(({ limited }) => limited) &&
    `, so no limit of money holds for ${uncounted.length === 1 ? 'it' : 'them'}`;
  const causes = [...groupBy(uncounted, ({ why }) => why)].map(
    ([why, alike]) => html`<li>${dotted(...alike.map(({ job }) => jobLink(view, job, job)))}: ${why}</li>`,
  );
  return html`<div id="uncounted" class="notice"><p>${icon('waiting')}<b>${count(uncounted.length, 'job is', 'jobs are')} not counted</b>${effect}.</p><ul>${causes}</ul></div>`;
}

export type Needs = { count: number; body: Content };

export function needsOf(store: ActionStore, view: View, status: Status, setup: readonly string[]): Needs {
  const questions = unanswered(store);
  const followUps = owedFollowUps(store).filter(({ isStalled }) => isStalled);
  const all = problemsOf(store, status);
  const [loud, silenced] = [all.filter(({ isSilenced }) => !isSilenced), all.filter(({ isSilenced }) => isSilenced)];
  const jobs = new Set(status.jobs.map(keyOfJob));
  const { pending, configProblem, uncounted } = status;
  const shown = view.medium === 'file' ? pending : pending.slice(0, SHOWN.decisions);
  const more = loud.slice(SHOWN.problems);
  return {
    count:
      setup.length + questions.length + followUps.length + pending.length + loud.length + Number(uncounted.length > 0),
    body: [
      setup.length > 0 &&
        html`<div id="setup" class="notice">${setup.map((text) => html`<p>${icon('waiting')}${text}</p>`)}${configProblem && verbatim(configProblem)}</div>`,
      uncountedNotice(view, uncounted),
      questions.map((cycle) => questionCard(view, cycle)),
      followUps.map((followUp) => followUpCard(view, followUp)),
      html`<div id="problems">${problemList(view, loud.slice(0, SHOWN.problems), jobs)}</div>`,
      more.length > 0 && fold('more-problems', `${more.length} more`, problemList(view, more, jobs)),
      silenced.length > 0 &&
        fold('silenced', `${silenced.length} acknowledged or snoozed`, problemList(view, silenced, jobs)),
      shown.map((action) => decisionCard(store, view, action)),
      pending.length > shown.length &&
        html`<p id="more-decisions"><a href="/actions">${pending.length - shown.length} more to decide →</a></p>`,
    ],
  };
}

/** Each way of looking that is cheap enough for a page, with the kinds of alert that it finds. */
const LOOKS: [AlertKind[], (store: Store, open: readonly Alert[]) => Condition[]][] = [
  [['paused'], longPauses],
  [['config'], configNews],
  [
    ['budget', 'capped', 'guessed-price', 'used-key'],
    (store, open) =>
      moneyNews(store, {
        ...noAlerts(store.features.alertKinds),
        alerts: new Map(open.map((alert) => [alert.id, alert])),
      }),
  ],
];

/**
 * The open alerts, in the words of now, without those whose cause has gone. One stays open until the watchdog's next
 * tick, and a page must not go on claiming what it can see has passed.
 */
function currentAlerts(store: Store, { alerts, troubles, jobs }: Status): Alert[] {
  const looks = LOOKS.filter(([kinds]) => alerts.some(({ kind }) => kinds.includes(kind)));
  const found = [...troubles, ...looks.flatMap(([, look]) => look(store, alerts))];
  const messages = new Map(found.map((condition) => [alertId(condition), condition.message]));
  const well = new Set(jobs.filter((job) => !isUnwell(job)).map(keyOfJob));
  const wasLookedFor = ({ kind, subject }: Alert): boolean =>
    looks.some(([kinds]) => kinds.includes(kind)) || (JOB_KINDS.includes(kind) && well.has(subject));
  return alerts
    .filter((alert) => messages.has(alert.id) || !wasLookedFor(alert))
    .map((alert) => ({ ...alert, message: messages.get(alert.id) ?? alert.message }));
}
