import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE, steadyMs } from '../../../base/clock.ts';
import { EXIT } from '../../../base/errors.ts';
import { checkJobName } from '../../../base/job-name.ts';
import { declaredJob } from '../../../config/workspace.ts';
import { nudgeAlerts } from '../../../core/alerts/nudge.ts';
import { askGate, claimInFleet, type GateAnswer, gateJson } from '../../../core/jobs/gate.ts';
import { whySpendIsUnknown } from '../../../core/money/budget.ts';
import { type Definition, exitAtOnce, open } from '../../../kit/cli/command.ts';
import { printJson } from '../../../kit/cli/output.ts';

const LONGEST_WAIT_MS = 10 * MINUTE;
const WAIT_POLL_MS = 50;

export const scheduleGateCommand: Definition = (command, context) => {
  command
    .description('say whether a job may start now: exit 0 and JSON if so, exit 1 and the reason if not')
    .argument('<job>')
    .option('--claim', "count this as a launch toward the job's interval, daily runs and budget")
    .withAt();
  const example = 'schedule-gate digest --claim && ./digest.sh';
  command.withDryRun().runs<{ claim?: boolean }>(example, async (options, job: string) => {
    // A question about another time must not leave lines with that time in the ledger.
    const dryRun = options.dryRun || (options.at !== undefined && !options.claim);
    const opened = await open(context, { ...options, dryRun, fleet: 'later' });
    let store = opened;
    let isPaid = false;
    const ask = async (): Promise<GateAnswer> => {
      if (options.claim) return claimInFleet(store, job, isPaid);
      await store.fleet?.lookToStart(store, job);
      return askGate(store, job, { mayPay: isPaid });
    };
    const { command: own } = declaredJob(store, checkJobName(job)) ?? {};
    let answer: GateAnswer;
    try {
      if (own && whySpendIsUnknown(store, job))
        isPaid = (await import('../../../core/runs/unguarded.ts')).mayPay(store, job, own);
      answer = await ask();
    } catch (error) {
      const { withoutRecord } = await import('../../../core/runs/unguarded.ts');
      store = withoutRecord(store, job, own, error);
      answer = await ask();
    }
    // A no would cost the caller its slot, over a hold that is about to come back.
    for (const giveUp = steadyMs() + LONGEST_WAIT_MS; answer.callsInTheWay && !dryRun && steadyMs() < giveUp; ) {
      await sleep(WAIT_POLL_MS);
      // It catches the index up.
      store.transact(() => {});
      answer = await ask();
    }
    if (options.json || (!answer.objection && !options.quiet))
      printJson({ ...gateJson(answer), ...(store.isAside && { spend: null }) });
    if (answer.objection?.skip === 'fleet') nudgeAlerts(store);
    if (answer.objection && !options.quiet) context.warn(`${job} skipped: ${answer.objection.reason}`);
    await exitAtOnce(opened, answer.objection ? EXIT.no : EXIT.done);
  });
};
