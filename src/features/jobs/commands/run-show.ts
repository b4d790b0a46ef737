// `loopkeeper runs show ID`.

import { setTimeout as sleep } from 'node:timers/promises';
import { withActions } from '../../../core/actions/kinds/kinds.ts';
import { reapOrphans } from '../../../core/runs/orphans.ts';
import type { Store } from '../../../core/workspace/store.ts';
import type { CommonOptions } from '../../../kit/cli/command.ts';
import { present, write } from '../../../kit/cli/output.ts';
import { USUAL_CALLS } from '../../agent-loops/call-list.ts';
import { type RunPage, runPage, runPageJson } from '../../agent-loops/run-page.ts';
import { pageText, resultText, stepText } from '../../agent-loops/run-screen.ts';

const POLL_MS = 250;

/** `store` is a dry run's, which shows a dead run as one and writes nothing. */
export async function showRun(
  store: Store,
  id: string,
  options: CommonOptions & { follow?: boolean; limit?: number },
): Promise<void> {
  const look = (): RunPage => {
    store.close();
    reapOrphans(store);
    return runPage(store, id, { most: options.limit ?? USUAL_CALLS });
  };
  let page = look();
  const follows = options.follow && page.status === 'running';
  for (let told = 0; follows; page = look()) {
    for (const step of page.timeline.slice(told))
      if (!options.json && !options.quiet) write(1, `${stepText(store, step)}\n`);
    told = page.timeline.length;
    if (page.status !== 'running') break;
    await sleep(POLL_MS);
  }
  const loaded = await withActions(store);
  present(options, runPageJson(page), () =>
    follows && page.timeline.length > 0 ? `\n${resultText(loaded, page)}` : pageText(loaded, page),
  );
}
