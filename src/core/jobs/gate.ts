// The gate over the ledger: gathers the facts, asks the rules, and records what follows as one step.

import { dayOf, horizonOf, wallClock } from '../../base/clock.ts';
import { agentJob } from '../../config/features.ts';
import type { Command, JobConfig } from '../../config/schema.ts';
import { thisDay } from '../../config/workspace.ts';
import { quotaObjection } from '../accounts/quota.ts';
import { chargeAtHold } from '../calls/ledger.ts';
import { nudgeListeners } from '../listeners.ts';
import { type DaySpend, type Hold, spendToday, witnessSpend } from '../money/budget.ts';
import type { Limits, RunClaimed } from '../runs/events.ts';
import { runLedger } from '../runs/ledger.ts';
import { livenessOf, reapOrphans } from '../runs/orphans.ts';
import { RUN_VARIABLE } from '../runs/process-tree.ts';
import {
  finishedRuns,
  lastSkip,
  lastStart,
  lastSuccess,
  type OpenRun,
  openRuns,
  quotaRefusalsDuring,
  startOf,
  startsDuring,
  wasDoneDuring,
} from '../runs/queries.ts';
import { newRunId } from '../runs/run-files.ts';
import { pauseOver } from '../workspace/kill-switch.ts';
import type { Store } from '../workspace/store.ts';
import { firstObjection, type Skip, unmetAfter } from './gate-rules.ts';
import { endEditedOverrides, limitsOf, settingsOf } from './limits.ts';
import { moneyFacts, moneyLimitsDiffer, moneyLimitsOf } from './money-facts.ts';

export type GateAnswer = {
  job: string;
  limits: Limits;
  hold: Hold;
  spend: DaySpend;
  startsToday: number;
  objection: Skip | undefined;
  /** Its one objection will pass as soon as some open calls have settled. */
  callsInTheWay: boolean;
};

function whereabouts(store: Store, run: OpenRun): string {
  if (run.machine) return `on ${run.machine}`;
  const liveness = livenessOf(store, run);
  const unseen = liveness === 'elsewhere' ? 'in another container or on its host' : 'its wrapper has died';
  return liveness === 'supervised' ? `pid ${run.wrapper.pid}` : run.remote ? 'on another system' : unseen;
}

const describeRunning = (store: Store, run: OpenRun): string =>
  `run ${run.run} started at ${wallClock(startOf(run), store.config.timezone)} (${whereabouts(store, run)})`;

function waitingFor({ lock, after = [] }: JobConfig, open: readonly OpenRun[], force: boolean): string | undefined {
  const ahead = open.find((run) => (lock && run.lock === lock) || (!force && after.includes(run.job)));
  if (!ahead) return undefined;
  return after.includes(ahead.job) ? `${ahead.job} to finish` : `the lock ${ahead.lock}, which ${ahead.job} holds`;
}

/** `mayPay` is for a job whose lost history would have shown that. `command` is one that is not the job's own. */
type Asking = { force?: boolean; mayPay?: boolean; command?: Command };

/** A run that a spent quota turned away has not used up the turn of a job that is to catch up. */
function turnsTaken(store: Store, job: string, { catchUp }: JobConfig): { lastStart?: number; startsToday: number } {
  const now = store.now();
  const day = dayOf(now, store.config.timezone);
  // A start far in the future must not block the job until then.
  const taken = { lastStart: lastStart(store, job, horizonOf(now)), startsToday: startsDuring(store, job, day) };
  if (!catchUp) return taken;
  const startsToday = taken.startsToday - quotaRefusalsDuring(store, job, day);
  return { lastStart: finishedRuns(store, job, 1)[0]?.resetsAt ? undefined : taken.lastStart, startsToday };
}

/** May the job start now? This tidies up after dead runs and edited limits, and counts nothing. */
export function askGate(store: Store, job: string, { force = false, mayPay, command }: Asking = {}): GateAnswer {
  reapOrphans(store);
  endEditedOverrides(store);
  const now = store.now();
  const zone = store.config.timezone;
  const settings = settingsOf(store, job);
  const open = [...openRuns(store), ...(store.fleet?.running(store, job) ?? [])];
  const running = open.find((run) => run.job === job);
  const spend = spendToday(store);
  const outer = open.find(({ run }) => run === store.env[RUN_VARIABLE]);
  const money = moneyFacts(store, job, now, outer, mayPay);
  const { hold } = money;
  const conditions = agentJob(store, job);
  const taken = turnsTaken(store, job, settings);
  const facts = {
    now,
    zone,
    settings,
    pause: pauseOver(store, job),
    running: running && describeRunning(store, running),
    waitingFor: waitingFor(settings, open, force),
    unmet: unmetAfter(settings.after, job, {
      last: (other) => finishedRuns(store, other, 1)[0],
      lastSuccess: (other) => lastSuccess(store, other),
    }),
    lastStart: taken.lastStart,
    startsToday: conditions?.startsToday?.(store) ?? taken.startsToday,
    quota: quotaObjection(store, job, command),
    fleet: store.fleet?.objection(store, job, hold.billing === 'api'),
    closed: conditions?.closed?.(store, job),
    unknownRuns: spend.unknownRuns,
    ...money,
  };
  const objection = firstObjection(facts, force);
  const callsInTheWay = objection?.skip === 'waiting' && !facts.waitingFor;
  return { job, limits: limitsOf(store, job), hold, spend, startsToday: facts.startsToday, objection, callsInTheWay };
}

/** Records a skip when its reason is news, so that a job triggered every minute does not fill the ledger. */
export function recordSkip(store: Store, job: string, skip: Skip): void {
  const last = lastSkip(store, job);
  // The watchdog has to know each day that was lost to these, which nothing else on record shows.
  const anotherDay =
    ['budget', 'quota', 'after', 'fleet'].includes(skip.skip) && last && Date.parse(last.ts) < thisDay(store).start;
  const isSame = last?.latest && last.skip === skip.skip && last.until === skip.until;
  if (isSame && !anotherDay && !moneyLimitsDiffer(store, job, last)) return;
  const moneyLimits = skip.skip === 'budget' ? moneyLimitsOf(store, job) : undefined;
  store.append(runLedger, { type: 'run.skipped', job, ...skip, moneyLimits });
  if (!store.isAside) nudgeListeners(store, 'skip');
}

/** Nothing will report its cost, so it is charged what it would have held. */
function claimLine(store: Store, { job, hold }: GateAnswer): RunClaimed {
  const charge = hold.billing === 'none' || hold.byCalls ? {} : chargeAtHold(hold);
  return { type: 'run.claimed', job, run: newRunId(store.now()), ...charge };
}

function recordClaim(store: Store, line: RunClaimed): void {
  store.append(runLedger, line);
  witnessSpend(store, line.job, line.realUsd, true);
}

/** Asks the gate and counts the launch. */
export function claimLaunch(store: Store, job: string, mayPay = false): GateAnswer {
  return store.transact(() => {
    const answer = askGate(store, job, { mayPay });
    if (answer.objection) recordSkip(store, job, answer.objection);
    else recordClaim(store, claimLine(store, answer));
    return answer;
  });
}

/** The same where there may be a fleet to grant it. */
export async function claimInFleet(store: Store, job: string, mayPay = false): Promise<GateAnswer> {
  for (const { fleet } = store; ; ) {
    await fleet?.lookToStart(store, job);
    if (!fleet || fleet.problem() || store.dryRun || store.isAside) return claimLaunch(store, job, mayPay);
    const answer = store.transact(() => askGate(store, job, { mayPay }));
    const { objection } = answer;
    const line = claimLine(store, answer);
    if (objection) store.transact(() => recordSkip(store, job, objection));
    else if (await fleet.take(store, line)) store.transact(() => recordClaim(store, line));
    else continue;
    return answer;
  }
}

/** A daily or weekly loop does its work once a day. An attempt that failed does not use the day up. */
export function doneToday(store: Store, job: string): Skip | undefined {
  const reason = 'it has done its work today. --force repeats it.';
  return wasDoneDuring(store, job, thisDay(store)) ? { skip: 'done-today', reason } : undefined;
}

export function gateJson({ job, limits, hold, spend, objection }: GateAnswer): object {
  return { job, launch: !objection, ...objection, limits, billing: hold.billing, holdUsd: hold.heldUsd ?? null, spend };
}
