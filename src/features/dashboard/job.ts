// One job: how it stands, its chart, and its runs.
import { hostLabel } from '../../adapters/hosts/kinds.ts';
import { SECOND } from '../../base/clock.ts';
import { count, duration, figure, hoursText } from '../../base/format.ts';
import { shellWord } from '../../base/text.ts';
import { isAgent, isBuiltin, scheduleOf } from '../../config/features.ts';
import { declaredJob } from '../../config/workspace.ts';
import type { ActionStore } from '../../core/actions/kinds/kinds.ts';
import { editedJob } from '../../core/actions/ledger.ts';
import { waitingActions } from '../../core/actions/queries.ts';
import { isUnwell, keyOfJob, type Status } from '../../core/health/status.ts';
import { declaredLimit, settingsOf } from '../../core/jobs/limits.ts';
import type { Job } from '../../core/jobs/roster.ts';
import { skipWords, standingSkip } from '../../core/jobs/skips.ts';
import { runCells } from '../../core/money/wording.ts';
import { recentRuns } from '../../core/runs/evidence.ts';
import { finishedRuns, type Launch, startOf, totalsByJob } from '../../core/runs/queries.ts';
import { readPause } from '../../core/workspace/kill-switch.ts';
import type { Store } from '../../core/workspace/store.ts';
import { decisionCard } from '../../kit/pages/action-cards.ts';
import {
  type Column,
  type Content,
  choices,
  dotted,
  empty,
  type Fact,
  figures,
  type Html,
  heading,
  html,
  pager,
  section,
  table,
} from '../../kit/pages/blocks.ts';
import { commandButton } from '../../kit/pages/forms.ts';
import { healthOf } from '../../kit/pages/health.ts';
import { limitWords } from '../../kit/pages/limit-history.ts';
import { badge } from '../../kit/pages/marks.ts';
import {
  address,
  fromNow,
  jobAnchor,
  type Page,
  REFRESH,
  runLink,
  timeOf,
  took,
  type View,
} from '../../kit/pages/view.ts';
import { agentLoop } from '../agent-loops/loops-folder.ts';
import { problemList, problemsOf, uncountedNotice } from '../agent-loops/pages/needs.ts';
import { verdictBadge } from '../agent-loops/pages/run-parts.ts';
import { loopRunById } from '../agent-loops/queries.ts';
import { verdictOfRun } from '../agent-loops/verdict.ts';
import { assess, type JobRow } from '../budget-audit/assess.ts';
import { WATCHDOG } from '../freshness-watchdog/manifest.ts';
import { launchesOfJob } from './queries.ts';
import { pauseControls } from './standing.ts';
import { tuning } from './tuning.ts';

export const CHARTED = [50, 200, 1000];
const LISTED = { server: 25, file: 10 };

/** Which of its runs are shown: how many in the chart, and which page of the list. */
type JobQuery = { chart: number; runs: 'all' | 'failed'; page: number };

export const USUAL: JobQuery = { chart: 200, runs: 'all', page: 1 };

/** What budget-audit would say of it now. */
function audited(store: Store, job: Job): JobRow {
  const totals = totalsByJob(store).get(job.key) ?? { runs: 0, errors: 0, timeouts: 0 };
  return assess(store, { job, runs: recentRuns(store, job), totals }, []).row;
}

function about(store: Store, { key, host, jobId, deleted, onHost }: Job): Content {
  const { hours, intervalMinutes } = settingsOf(store, key);
  const rhythm = onHost?.schedule;
  const schedule = rhythm && 'cron' in rhythm ? rhythm.cron : scheduleOf(store, key);
  return dotted(
    host
      ? html`In ${hostLabel(host)} as <code>${jobId}</code>`
      : isBuiltin(store, key)
        ? 'Built in'
        : agentLoop(store, key)?.settings.goal,
    !deleted && schedule && html`<code>${schedule}</code>`,
    rhythm && 'everyMs' in rhythm && `every ${duration(rhythm.everyMs)}`,
    hours && hoursText(hours),
    intervalMinutes !== undefined && `at least ${intervalMinutes} min apart`,
  );
}

function runsTable(store: Store, view: View, launches: readonly Launch[]): Html {
  const rows = launches.map((launch) => {
    const [status, , cost, note] = runCells(store, launch);
    const agent = loopRunById(store, launch.run);
    const started = runLink(view, launch.run, timeOf(view, startOf(launch), 'second'));
    const verdict = verdictBadge(agent ? verdictOfRun(store, agent) : status);
    return [started, verdict, 'durationMs' in launch && took(launch.durationMs), cost, note];
  });
  const columns: Column[] = [
    ['Started'],
    ['Status'],
    ['Took', 'number'],
    [rows.some((cells) => cells[3]) ? 'Cost' : '', 'wide number'],
    ['Note', 'wide text'],
  ];
  return table(columns, rows);
}

function skipNotice(store: Store, view: View, key: string): Content {
  const skip = standingSkip(store, key);
  if (!skip?.latest) return undefined;
  const [lead, why] = skipWords(skip);
  return html`<p class="${skip.holds ? 'notice' : 'quiet'}">${lead} ${timeOf(view, skip.ts)}: ${why}</p>`;
}

export function jobPage(store: ActionStore, view: View, job: Job, status: Status, query: JobQuery): Page {
  const { key } = job;
  const [id, audit] = [jobAnchor(key), audited(store, job)];
  const standing = status.jobs.find((each) => keyOfJob(each) === key);
  const href = (change: Partial<JobQuery>, part: string): string => {
    const { chart, runs, page } = { ...query, ...change };
    return `${address`/jobs/${key}`}?chart=${chart}&runs=${runs}&page=${page}#${part}-${id}`;
  };
  const isOurs = !job.host && !job.deleted && key !== WATCHDOG;
  const trigger = { path: address`/jobs/${key}/trigger`, done: 'It has started.' };
  const controls = isOurs && [
    (declaredJob(store, key)?.command !== undefined || isAgent(store, key) || isBuiltin(store, key)) &&
      commandButton('run-now', 'Run now', trigger, { force: true }),
    pauseControls(readPause(store, key), key),
  ];
  const [limit, advised] = [job.limits.timeoutSeconds, audit.recommended.timeoutSeconds];
  const spread = audit.okSeconds;
  const long = (seconds: number): string => took(seconds * SECOND);
  const standingFacts: Fact[] = [
    [
      'Runs on record',
      figure(audit.runs),
      audit.runs > 0 &&
        `${figure(audit.errors + audit.timeouts)} failed${audit.timeouts > 0 ? `, of which ${figure(audit.timeouts)} timed out` : ''}`,
    ],
    [
      'Usually takes',
      spread && long(spread.p50),
      spread &&
        `the median of its last ${count(spread.samples, 'ok run')}; 95% within ${long(spread.p95)}, longest ${long(spread.max)}`,
    ],
    [
      'Limit',
      !job.deleted && limitWords(limit),
      standing?.tuned
        ? `tuned; the config says ${limitWords(declaredLimit(store, key, 'timeoutSeconds'))}`
        : limit === null &&
          job.onHost &&
          `${hostLabel(job.host)}'s default is ${limitWords(job.onHost.defaultTimeoutSeconds)}`,
    ],
    [
      'Last run',
      audit.lastRunAt && fromNow(view, audit.lastRunAt),
      standing?.nextRunAt && html`next ${fromNow(view, standing.nextRunAt)}`,
    ],
  ];
  const decisions = waitingActions(store).filter((action) => action.kind === 'cron_edit' && editedJob(action) === key);
  const advice = advised === limit ? 'would leave the limit' : html`would propose <b>${limitWords(advised)}</b>`;

  const charted = finishedRuns(store, key, query.chart);
  const size = LISTED[view.medium];
  const launches = launchesOfJob(store, key, query.runs, size + 1, (query.page - 1) * size);
  const none =
    audit.runs > 0
      ? empty(query.page > 1 ? 'There are no more.' : 'None of its runs has failed.')
      : empty('It has not run yet.', isOurs ? `loop-run ${shellWord(key)}` : undefined);
  const problems = problemsOf(store, status).filter(({ subject }) => subject === key);
  const spans = CHARTED.filter((_, i) => audit.runs > (CHARTED[i - 1] ?? 0));
  const uncounted = status.uncounted.filter((each) => each.job === key);
  const isServed = view.medium === 'server';
  const needs = [
    problemList(view, problems),
    // A trouble that another alert covers is in no list.
    standing && isUnwell(standing) && problems.length === 0 && html`<p class="notice">${standing.reason}</p>`,
    isServed && uncountedNotice(view, uncounted),
    skipNotice(store, view, key),
    isServed && decisions.map((action) => decisionCard(store, view, action)),
  ];
  const durations = charted.length > 0 && [
    tuning(store, view, job, charted, advised),
    !job.deleted && html`<p>The audit ${advice}: ${audit.why.timeoutSeconds}.</p>`,
  ];
  const chosenSpan = Math.min(query.chart, spans.at(-1) ?? 0);
  const chartChoices = choices(
    'Runs in the chart',
    spans.map((chart) => [`Last ${figure(chart)}`, href({ chart }, 'chart'), chart === chosenSpan]),
  );
  const list = [
    launches.length > 0 ? runsTable(store, view, launches.slice(0, size)) : none,
    isServed && pager(query.page, launches.length > size, (page) => href({ page }, 'runs')),
  ];
  const listChoices = choices('Runs in the list', [
    ['All', href({ runs: 'all', page: 1 }, 'runs'), query.runs === 'all'],
    ['Failed', href({ runs: 'failed', page: 1 }, 'runs'), query.runs === 'failed'],
  ]);
  const state = standing ? healthOf(standing) : badge(audit.runs > 0 ? 'history only' : 'no runs yet');
  return {
    title: job.job,
    refresh: standing?.running ? REFRESH.waiting : REFRESH.resting,
    body: [
      heading(id, [job.job, ' ', state], about(store, job), isServed && controls),
      figures(standingFacts, `figures-${id}`),
      html`<div id="needs-${id}">${needs}</div>`,
      durations && section(`chart-${id}`, 'Durations', durations, isServed && spans.length > 1 && chartChoices),
      section(`runs-${id}`, isServed ? 'Runs' : 'Latest runs', list, isServed && audit.runs > 0 && listChoices),
    ],
  };
}
