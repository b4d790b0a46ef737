// Setting and lifting the kill switch. The file is what counts, so it comes first and the record follows if it can.

import fs from 'node:fs';
import { iso, withinHours } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { parseSchedule, slotsBetween } from '../../base/schedule.ts';
import { didYouMean } from '../../base/suggest.ts';
import { builtinLoop, scheduleOf } from '../../config/features.ts';
import { JOB } from '../../config/keys/job.ts';
import { declaredJob, type Workspace } from '../../config/workspace.ts';
import { asideStore } from '../runs/aside.ts';
import type { RunFinished } from '../runs/events.ts';
import { runLedger } from '../runs/ledger.ts';
import { endStrays, reapOrphans } from '../runs/orphans.ts';
import { type OpenRun, openRuns } from '../runs/queries.ts';
import { nudgeFollowers } from '../runs/remote.ts';
import { endStraysAside } from '../runs/run-aside.ts';
import { logFolder } from '../runs/run-files.ts';
import { clearPause, datePause, pauseOver, readPause, setPause } from '../workspace/kill-switch.ts';
import { openStore, type Store } from '../workspace/store.ts';

/** `ended` had lost their wrappers and were ended here. `running` are left to their wrappers. */
export type Paused = { ended: RunFinished[]; running: OpenRun[]; warning: string | null };

/** A job need not be in the config, so any name is paused. One that is a letter off would leave the real job running. */
function typoWarning(workspace: Workspace, job: string | undefined): string | null {
  if (job === undefined || declaredJob(workspace, job) || fs.existsSync(logFolder(workspace, job))) return null;
  const hint = didYouMean(job, Object.keys(workspace.config.jobs ?? {}));
  return hint ? `${job} is not in the config.${hint} To lift this pause: loopkeeper resume ${job}` : null;
}

async function recordIfPossible<T>(workspace: Workspace, work: (store: Store) => Promise<T>): Promise<T | undefined> {
  try {
    return await work(await openStore(workspace));
  } catch (error) {
    workspace.warn(`That is done, but it could not be recorded: ${messageOf(error)}`);
    return undefined;
  }
}

/** Gives a warning if the other machines could not be told. It needs no record. */
async function levelWithFleet(workspace: Workspace): Promise<string | undefined> {
  if (!workspace.fleet) return undefined;
  const store = await openStore(workspace).catch(() => asideStore(workspace));
  await workspace.fleet.look(store).finally(store.close);
  const problem = workspace.fleet.problem();
  return problem && `That holds on this machine alone for now, since ${problem}. The others are told once it can.`;
}

export async function pause(
  workspace: Workspace,
  job: string | undefined,
  drain: boolean,
  via?: string,
): Promise<Paused> {
  const isNews = readPause(workspace, job)?.drain !== drain;
  if (!workspace.dryRun) setPause(workspace, job, drain);
  // The file may be left from a pause that another machine has lifted. Its new date shows that this is another.
  if (!workspace.dryRun && workspace.fleet && (job === undefined || workspace.fleet.isShared(workspace, job)))
    datePause(workspace, job, workspace.realNow());
  const paused = await recordIfPossible(workspace, async (store) => {
    const affected = (): OpenRun[] => openRuns(store).filter((run) => job === undefined || run.job === job);
    const ended = drain ? [] : await endStrays(store, affected());
    reapOrphans(store);
    if (isNews) store.append(runLedger, { type: 'pause.set', job, drain: drain || undefined, via });
    if (!drain) nudgeFollowers(store, affected());
    return { ended, running: affected() };
  });
  if (!paused && !workspace.dryRun) await endStraysAside(workspace);
  const alone = await levelWithFleet(workspace);
  return { ended: [], running: [], ...paused, warning: alone ?? typoWarning(workspace, job) };
}

/** Gives when the pause that it lifted began, or undefined when there was none. */
export async function resume(workspace: Workspace, job: string | undefined): Promise<number | undefined> {
  await levelWithFleet(workspace);
  const since = readPause(workspace, job)?.since;
  const problem = since === undefined && workspace.fleet?.problem();
  if (problem) workspace.warn(`It may be paused on the other machines: ${problem}.`);
  if (since === undefined || workspace.dryRun) return since;
  clearPause(workspace, job);
  await recordIfPossible(workspace, async (store) =>
    store.append(runLedger, { type: 'pause.lifted', job, since: iso(since) }),
  );
  const alone = await levelWithFleet(workspace);
  if (alone) workspace.warn(alone);
  return since;
}

export type Missed = { job: string; slots: number; first: string; last: string; catchUp: boolean };

/** The slots since `since` of each of `jobs` that is enabled and free to run again. */
export function missedSlots(workspace: Workspace, jobs: readonly string[], since: number): Missed[] {
  const zone = workspace.config.timezone;
  return jobs.flatMap((job) => {
    const { enabled, hours, catchUp } = { ...JOB.defaults, ...declaredJob(workspace, job) };
    const expression = scheduleOf(workspace, job);
    if (!expression || builtinLoop(workspace, job)?.isWatchdog || !enabled) return [];
    if (!workspace.dryRun && pauseOver(workspace, job)) return [];
    const all = [...slotsBetween(parseSchedule(expression, zone), since, workspace.now())];
    const slots = all.filter((slot) => !hours || withinHours(hours, slot, zone));
    const [first, last] = [slots[0], slots.at(-1)];
    return first && last ? [{ job, slots: slots.length, first: iso(first), last: iso(last), catchUp }] : [];
  });
}
