// What is shown in place of a page.
import type { Salvaged } from '../../kit/api/damage.ts';
import type { Failure } from '../../kit/api/failure.ts';
import { figures, heading, html, section, verbatim } from '../../kit/pages/blocks.ts';
import { badge } from '../../kit/pages/marks.ts';
import type { Page, View } from '../../kit/pages/view.ts';
import { budgetFacts, jobsFact, jobTable, pauseControls, watchdogFact } from './standing.ts';

const TITLES: Partial<Record<Failure['status'], string>> = {
  404: 'Not found',
  500: 'The workspace cannot be read',
  503: 'The workspace is busy',
};

/** When the workspace cannot be read, stopping everything is the one thing that still works. */
export function failurePage({ status, error }: Failure): Page {
  const title = TITLES[status] ?? 'That address has a mistake';
  const about = status < 500 ? html`<a href="/">Back to the overview</a>` : '"loopkeeper doctor" may say more.';
  return {
    title,
    body: [heading('heading', title, about, status >= 500 && pauseControls(undefined)), verbatim(error)],
  };
}

/** The overview from the lines that can be read. It offers no decision, since a missing line could be the one against it. */
export function damagePage(view: View, error: string, status: Salvaged): Page {
  const [title, pause] = ['A ledger is damaged', status.pauses.find(({ job }) => !job)];
  const about = 'What needs it has stopped until it is repaired. Other jobs go on.';
  return {
    title,
    tab: 'Overview',
    body: [
      heading('heading', [title, pause && [' ', badge('paused')]], about, pauseControls(pause)),
      verbatim(error),
      figures([
        jobsFact(status.jobs),
        ...budgetFacts(status),
        ['Decisions waiting', status.pending.length],
        ['Open alerts', status.alerts.length],
        watchdogFact(view, status.watchdogAt),
      ]),
      status.jobs.length > 0 && section('jobs', 'Jobs', jobTable(view, status.jobs, 'plain')),
    ],
  };
}
