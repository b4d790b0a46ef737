// The dashboard's addresses. Each only reads; the buttons on the pages call the API.

import type { Context, Hono } from 'hono';
import { isBug } from '../../base/errors.ts';
import { oneLine, printable } from '../../base/text.ts';
import { statusOf, statusOfOne } from '../../core/health/status.ts';
import { lastReadHostJobs } from '../../core/jobs/host-archive.ts';
import { filePiece } from '../../core/runs/output/output-piece.ts';
import { logPath } from '../../core/runs/run-files.ts';
import type { Store } from '../../core/workspace/store.ts';
import { Damage, orSalvage } from '../../kit/api/damage.ts';
import type { ServerEnv } from '../../kit/api/env.ts';
import { type Failure, failureOf, HttpProblem, setFailureHeaders } from '../../kit/api/failure.ts';
import { actionNamed, jobNamed, runNamed } from '../../kit/api/named.ts';
import { type Page, servedDocument } from '../../kit/pages/layout.ts';
import { type View, viewOf } from '../../kit/pages/view.ts';
import { runPage } from '../agent-loops/page.ts';
import { equilibriumPage } from '../equilibrium/page.ts';
import { executivePage } from '../executive/page.ts';
import { actionPage, actionsPage } from './action.ts';
import { ASSETS, readAsset } from './assets.ts';
import { damagePage, failurePage } from './failure.ts';
import { CHARTED, jobPage, USUAL } from './job.ts';
import { jobByKey } from './one-job.ts';
import { overviewPage } from './overview.ts';
import { rememberingActivity } from './remembered.ts';
import { runView } from './run.ts';
import { SPEND_SPANS, spendPage, USUAL_SPAN } from './spend.ts';

/** The most of a log, a diff or a report that is sent as one text. */
const LONGEST_TEXT = 16 << 20;

type Draw = (store: Store, view: View, c: Context) => Page | Promise<Page>;

function pageNumber(c: Context): number {
  const given = c.req.query('page') ?? '1';
  if (/^[1-9]\d{0,5}$/.test(given)) return Number(given);
  throw new HttpProblem(400, `page must be a whole number from 1 to 999999, not "${oneLine(given, 40)}".`);
}

function choice<T extends string | number>(c: Context, name: string, values: readonly T[], usual: T): T {
  const given = c.req.query(name) ?? String(usual);
  const value = values.find((each) => String(each) === given);
  if (value !== undefined) return value;
  throw new HttpProblem(400, `${name} must be one of ${values.join(', ')}, not "${oneLine(given, 40)}".`);
}

/** As bytes, which a Response takes in far sooner than a long string. */
const send = (c: Context, page: Page, status: Failure['status'] | 200 = 200): Response =>
  c.body(Buffer.from(servedDocument(page).toString()), status, { 'Content-Type': 'text/html; charset=utf-8' });

async function show(c: Context<ServerEnv>, draw: Draw): Promise<Response> {
  const store = await c.var.read();
  return send(c, await draw(store, viewOf(store, 'server'), c));
}

const nameIn = (c: Context): string => c.req.param('name') ?? '';

export function mountPages(app: Hono<ServerEnv>): void {
  const activity = rememberingActivity();
  const overview: Draw = async (store, view) => overviewPage(store, view, await statusOf(store, activity));
  const page = (path: string, draw: Draw): unknown => app.get(path, (c) => show(c, draw));

  app.get('/', (c) => orSalvage(c.var, () => show(c, overview)));
  page('/jobs/:name', async (store, view, c) => {
    const find = (key: string) => jobByKey(store, key, lastReadHostJobs(store));
    const job = find(nameIn(c)) ?? find(jobNamed(store, nameIn(c)));
    if (!job) throw new HttpProblem(404, `${nameIn(c)} has only ever been skipped. "loopkeeper why" says why.`);
    const query = {
      chart: choice(c, 'chart', CHARTED, USUAL.chart),
      runs: choice(c, 'runs', ['all', 'failed'], USUAL.runs),
      page: pageNumber(c),
    };
    return jobPage(store, view, job, await statusOfOne(store, job.key), query);
  });
  page('/runs/:name', (store, view, c) => runView(store, view, runNamed(store, nameIn(c)), pageNumber(c)));
  page('/spend', (store, view, c) => spendPage(store, view, choice(c, 'days', SPEND_SPANS, USUAL_SPAN)));
  page('/actions', (store, view, c) => actionsPage(store, view, pageNumber(c)));
  page('/actions/:name', (store, view, c) => actionPage(store, view, actionNamed(store, nameIn(c))));
  page('/executive', (store, view, c) => executivePage(store, view, pageNumber(c)));
  page('/executive/equilibrium', equilibriumPage);

  for (const part of ['log', 'diff', 'report'] as const) {
    app.get(`/runs/:name/${part}`, async (c) => {
      const store = await c.var.read();
      const launch = runNamed(store, nameIn(c));
      const file = part === 'log' ? logPath(store, launch) : runPage(store, launch.run)[`${part}File`];
      const { output, end, size } = filePiece(store, file, { bytes: LONGEST_TEXT });
      if (size === 0) throw new HttpProblem(404, `There is no ${part} of ${launch.run} on disk.`);
      const rest = end < size ? `\n[The rest is in ${file}]\n` : '';
      return c.text(printable(output) + rest);
    });
  }
  for (const [name, type] of Object.entries(ASSETS)) {
    app.get(`/assets/${name}`, (c) => c.body(readAsset(name), 200, { 'Content-Type': `${type}; charset=utf-8` }));
  }
  app.get('*', (c, next) => {
    if (c.req.path.startsWith('/api/')) return next();
    throw new HttpProblem(404, `There is no page at ${oneLine(c.req.path, 200)}.`);
  });
  app.onError(async (error, c) => {
    // The server logs a bug's stack.
    if (isBug(error)) throw error;
    const failure = failureOf(error);
    setFailureHeaders(c, failure.status);
    if (!(error instanceof Damage)) return send(c, failurePage(failure), failure.status);
    return send(
      c,
      damagePage(viewOf(await c.var.regardless(), 'server'), failure.error, error.partial),
      failure.status,
    );
  });
}
