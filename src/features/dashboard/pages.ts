import { printable } from '../../base/text.ts';
import { statusOf, statusOfOne } from '../../core/health/status.ts';
import { lastReadHostJobs } from '../../core/jobs/host-archive.ts';
import { filePiece } from '../../core/runs/output/output-piece.ts';
import { logPath } from '../../core/runs/run-files.ts';
import { orSalvage } from '../../kit/api/damage.ts';
import { HttpProblem } from '../../kit/api/failure.ts';
import { actionNamed, jobNamed, runNamed } from '../../kit/api/named.ts';
import { choice, type Draw, nameIn, type PageRoute, page, pageNumber, show } from '../../kit/pages/route.ts';
import { runPage } from '../agent-loops/run-page.ts';
import { actionPage, actionsPage } from './action.ts';
import { CHARTED, jobPage, USUAL } from './job.ts';
import { overviewPage } from './overview.ts';
import { jobByKey } from './queries.ts';
import { rememberingActivity } from './remembered.ts';
import { runView } from './run.ts';
import { SPEND_SPANS, spendPage, USUAL_SPAN } from './spend.ts';

/** The most of a log, a diff or a report that is sent as one text. */
const LONGEST_TEXT = 16 << 20;

const runFile = (part: 'log' | 'diff' | 'report'): PageRoute => ({
  path: `/runs/:name/${part}`,
  async answer(c) {
    const store = await c.var.read();
    const launch = runNamed(store, nameIn(c));
    const file = part === 'log' ? logPath(store, launch) : runPage(store, launch.run)[`${part}File`];
    const { output, end, size } = filePiece(store, file, { bytes: LONGEST_TEXT });
    if (size === 0) throw new HttpProblem(404, `There is no ${part} of ${launch.run} on disk.`);
    const rest = end < size ? `\n[The rest is in ${file}]\n` : '';
    return c.text(printable(output) + rest);
  },
});

const activity = rememberingActivity();

const overview: Draw = async (store, view) => overviewPage(store, view, await statusOf(store, activity));

export const DASHBOARD_PAGES: PageRoute[] = [
  { path: '/', answer: (c) => orSalvage(c.var, () => show(c, overview)) },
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
  }),
  page('/runs/:name', (store, view, c) => runView(store, view, runNamed(store, nameIn(c)), pageNumber(c))),
  page('/spend', (store, view, c) => spendPage(store, view, choice(c, 'days', SPEND_SPANS, USUAL_SPAN))),
  page('/actions', (store, view, c) => actionsPage(store, view, pageNumber(c))),
  page('/actions/:name', (store, view, c) => actionPage(store, view, actionNamed(store, nameIn(c)))),
  ...(['log', 'diff', 'report'] as const).map(runFile),
];
