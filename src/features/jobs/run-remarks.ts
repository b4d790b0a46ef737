// What `loop-run` says when a job has ended, that the job's own output and exit code do not.

import { usd } from '../../base/format.ts';
import { callRowsOfRun } from '../../core/calls/ledger.ts';
import { GUESSED_FIX, guessedText, USED_KEY, USED_KEY_FIX } from '../../core/money/blind-spots.ts';
import { hasMoneyLimit } from '../../core/money/caps.ts';
import { addUp, costsOfRun } from '../../core/money/costs.ts';
import { evenWithout } from '../../core/runs/aside.ts';
import type { Executed } from '../../core/runs/execute.ts';
import type { RunFinished } from '../../core/runs/ledger.ts';
import type { Store } from '../../core/workspace/store.ts';

type Remark = string | false | undefined;

function aboutMoney(store: Store, run: RunFinished): Remark[] {
  if (!run.cost && !run.calls) return [];
  const charges = [run, ...callRowsOfRun(store, run.run)];
  const { realUsd, heldUsd, uncountedRuns } = addUp(costsOfRun(store, run));
  const why = charges.find(({ uncounted }) => uncounted)?.uncounted;
  const guessed = charges.find(({ guessedPrice }) => guessedPrice)?.guessedPrice;
  const isLimited = hasMoneyLimit(store, run.job);
  const lack = `${realUsd > heldUsd ? 'some of ' : ''}its cost is unknown, and ${heldUsd > 0 ? `it was charged its hold of ${usd(heldUsd)}` : 'is not counted'}`;
  return [
    isLimited && uncountedRuns + heldUsd > 0 && `${lack}${why ? `: ${why}` : '.'}`,
    guessed && `${guessedText(guessed)} ${GUESSED_FIX}`,
    run.usedKey && `${USED_KEY} ${USED_KEY_FIX}`,
  ];
}

/** Under `quiet` only a failure is told, since cron would mail the rest on every tick, and those have their alerts. */
export function remarksOn(store: Store, { run, spokeForItself }: Executed, quiet: boolean): string[] {
  const { job, status, error = '', leftovers } = run;
  const ending = status === 'error' ? 'failed' : 'was stopped';
  const asides: Remark[] = quiet
    ? []
    : [
        leftovers?.kept === false && `ended what it left running (${leftovers.names.join(', ')}).`,
        ...evenWithout(store, (from) => aboutMoney(from, run)),
      ];
  return [
    ...(status === 'ok' || (spokeForItself && !quiet) ? [] : [`${job} ${ending}: ${error}`]),
    ...asides.flatMap((aside) => (aside ? `${job}: ${aside}` : [])),
  ];
}
