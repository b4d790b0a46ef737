// The first page: what needs the operator, what is being spent, and how every job is doing.
import { isUnwell, rank, warnings } from '../../loops/freshness-watchdog/concerns.ts';
import type { JobStatus, Status } from '../../loops/freshness-watchdog/status.ts';
import { deletedJob, type Job } from '../../runs/roster.ts';
import { dayOf } from '../../store/clock.ts';
import { addDays, dateAt, startOfDate } from '../../store/dates.ts';
import { count, usd } from '../../store/format.ts';
import { newestLaunches, realSpend, totalsByJob } from '../../store/ledgers/run-queries.ts';
import type { Store } from '../../store/store.ts';
import {
  type Column,
  dotted,
  empty,
  facts,
  fold,
  heading,
  meter,
  percent,
  type Row,
  section,
  table,
} from './blocks.ts';
import { healthOf, isFlaky, keyOfJob, pauseControls } from './health.ts';
import { type Page, REFRESH } from './layout.ts';
import { badge, legend, strip } from './marks.ts';
import { type Html, html } from './markup.ts';
import { needsOf } from './needs.ts';
import { figure, fromNow, jobAnchor, jobLink, served, timeOf, took, type View } from './view.ts';

const SPEND_DAYS = 7;

const COLUMNS: Column[] = [
  ['Job', 'name'],
  ['State'],
  ['Last 10 runs'],
  ['Last run', 'wide number'],
  ['Took', 'wide number'],
  ['Limit', 'wide number'],
  ['Next run', 'wide number'],
  ['Runs', 'wide number'],
  ['Failed', 'wide number'],
];

function jobRow(view: View, job: JobStatus): Row {
  const { lastRunAt, nextRunAt, lastDurationMs, timeoutSeconds, runs, failures } = job;
  const key = keyOfJob(job);
  return {
    id: `row-${jobAnchor(key)}`,
    cells: [
      jobLink(view, key, job.job),
      healthOf(job),
      strip(job.recent),
      lastRunAt && fromNow(view, lastRunAt),
      lastDurationMs !== null && took(lastDurationMs),
      timeoutSeconds !== null && [job.tuned && html`<small class="tag">tuned</small> `, `${timeoutSeconds} s`],
      nextRunAt && fromNow(view, nextRunAt),
      figure(runs),
      failures > 0 && figure(failures),
    ],
  };
}

/** Those that need a look come first. */
export const inOrder = (jobs: readonly JobStatus[]): JobStatus[] =>
  jobs.toSorted((a, b) => rank(a) - rank(b) || Number(isFlaky(b)) - Number(isFlaky(a)));

/** The jobs of which only runs are left. */
export function formerJobs(store: Store, { jobs }: Status): Job[] {
  const present = new Set(jobs.map(keyOfJob));
  return [...totalsByJob(store).keys()]
    .filter((key) => !present.has(key))
    .flatMap((key) => newestLaunches(store, key, 1).map(deletedJob));
}

function jobsSection(store: Store, view: View, status: Status): Html {
  const rows = inOrder(status.jobs).map((job) => jobRow(view, job));
  const former = formerJobs(store, status).map(({ key, job }) => html`<li>${jobLink(view, key, job)}</li>`);
  const filter = html`<input id="filter" type="search" placeholder="Filter  /" aria-label="Filter the jobs by name or state">`;
  return section(
    'jobs',
    'Jobs',
    [
      rows.length > 0
        ? [table(COLUMNS, rows), html`<p class="legend">${legend(['ok', 'error', 'timeout', 'blocked', 'idle'])}</p>`]
        : empty(
            'No job has run yet. Wrap one, or take over those in your crontab:',
            'loop-run NAME -- COMMAND\nloopkeeper import crontab --dry-run',
          ),
      former.length > 0 &&
        fold('former', `${former.length} more with only a history`, html`<ul class="columns">${former}</ul>`),
    ],
    rows.length > 10 && served(view, filter),
  );
}

function spendByDay(store: Store, { now, zone }: View, budget: number | null): [total: string, bars?: Html] {
  const days = Array.from({ length: SPEND_DAYS }, (_, i) => {
    const date = addDays(dateAt(now, zone), i + 1 - SPEND_DAYS);
    return { date, spent: realSpend(store, dayOf(startOfDate(date, zone), zone)).usd };
  });
  const total = days.reduce((sum, { spent }) => sum + spent, 0);
  if (total === 0) return [usd(0)];
  const top = Math.max(budget ?? 0, ...days.map(({ spent }) => spent));
  const bars = days.map(
    ({ date, spent }, i) =>
      html`<rect x="${percent(i / SPEND_DAYS)}" width="${percent(0.8 / SPEND_DAYS)}" y="${percent(1 - Math.max(0.04, spent / top))}" height="${percent(Math.max(0.04, spent / top))}"><title>${date}: ${usd(spent)}</title></rect>`,
  );
  const line =
    budget !== null && html`<line x2="97%" y1="${percent(1 - budget / top)}" y2="${percent(1 - budget / top)}"/>`;
  return [
    usd(total),
    html`<svg class="bars" role="img" aria-label="${days.map(({ spent }) => usd(spent)).join(', ')}">${bars}${line}</svg>`,
  ];
}

function figures(store: Store, view: View, { jobs, spend, watchdogAt }: Status): Html {
  const { spentUsd, dailyUsd, heldUsd, unknownRuns } = spend;
  const [unwell, running] = [jobs.filter(isUnwell).length, jobs.filter((job) => job.running).length];
  const isSpent = dailyUsd !== null && spentUsd >= dailyUsd;
  const notes = dotted(
    dailyUsd === null ? 'no budget is set' : isSpent ? 'the budget is spent' : `${usd(dailyUsd - spentUsd)} left`,
    heldUsd > 0 && `${usd(heldUsd)} held`,
    unknownRuns > 0 && `${count(unknownRuns, 'run')} of unknown cost`,
    jobs.some(({ host }) => host) && "OpenClaw's runs are not counted",
  );
  const bar = dailyUsd ? meter(spentUsd / dailyUsd, isSpent ? 'bad' : 'busy', { held: heldUsd / dailyUsd }) : undefined;
  return html`<div id="figures">${facts('figures', [
    [
      'Jobs',
      jobs.length,
      dotted(
        unwell > 0 ? `${unwell} in trouble` : jobs.length > 0 && 'none in trouble',
        running > 0 && `${running} running`,
      ),
    ],
    ['Spent today', `${usd(spentUsd)}${dailyUsd === null ? '' : ` of ${usd(dailyUsd)}`}`, [bar, notes]],
    [`Last ${SPEND_DAYS} days`, ...spendByDay(store, view, dailyUsd)],
    ['Watchdog', watchdogAt && !Number.isNaN(Date.parse(watchdogAt)) ? fromNow(view, watchdogAt) : 'has not run'],
  ])}</div>`;
}

/** With the scope `jobs`, it leaves out what only a workspace has: its setup, its budget and its watchdog. */
export function overviewPage(
  store: Store,
  view: View,
  status: Status,
  scope: 'workspace' | 'jobs' = 'workspace',
): Page {
  // A pause has its badge and its button, and needs no warning.
  const setup = scope === 'jobs' ? [] : warnings({ ...status, pauses: [] }, view.now);
  const needs = needsOf(store, view, status, setup);
  const pause = status.pauses.find(({ job }) => !job);
  const verdict = needs.count === 0 ? 'Nothing needs you' : `${count(needs.count, 'thing needs', 'things need')} you`;
  const about = dotted(html`As of ${timeOf(view, view.now)}`, view.zone);
  return {
    title: needs.count > 0 ? `(${needs.count}) Overview` : 'Overview',
    tab: 'Overview',
    refresh: status.jobs.some(({ running }) => running) ? REFRESH.waiting : REFRESH.resting,
    body: [
      heading('heading', [verdict, pause && [' ', badge('paused')]], about, served(view, pauseControls(pause))),
      scope === 'workspace' && figures(store, view, status),
      html`<section id="needs" aria-label="What needs you">${needs.body}</section>`,
      jobsSection(store, view, status),
    ],
  };
}
