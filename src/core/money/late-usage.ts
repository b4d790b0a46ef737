// What a run's leftovers have written to its usage file, since the run itself was billed.
import fs from 'node:fs';
import { iso } from '../../base/clock.ts';
import { chargeOf, settleCall } from '../calls/calls.ts';
import type { OpenRun } from '../runs/queries.ts';
import { filesOfRun, newRunId, usagePath } from '../runs/run-files.ts';
import type { Store } from '../workspace/store.ts';
import { reckon } from './billing.ts';
import { totalUsage } from './tally.ts';
import { readUsage } from './usage.ts';

/** A run has one last line, so this goes on record as a call of the run's. Call it once they have all ended. */
export async function recordLateUsage(
  open: () => Promise<Store>,
  place: { home: string },
  run: OpenRun,
): Promise<void> {
  const file = usagePath(place, run);
  if (fs.existsSync(file)) {
    const store = await open();
    const { realUsd, imputedUsd, apart } = reckon(store, run, { printed: [], written: readUsage(file) });
    const [billing, usd] = realUsd > 0 ? (['api', realUsd] as const) : (['subscription', imputedUsd] as const);
    const call = {
      job: run.job,
      call: newRunId(store.now()),
      run: run.run,
      startedAt: iso(store.now()),
      model: '',
      billing,
    };
    const usage = totalUsage(apart.flatMap((report) => report.usage));
    if (usd > 0)
      settleCall(
        store,
        { type: 'call.started', ...call },
        { status: 'ok', durationMs: 0, ...chargeOf(billing, usd), usage },
      );
  }
  for (const each of filesOfRun(place, run)) fs.rmSync(each, { force: true, recursive: true });
}
