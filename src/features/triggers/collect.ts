// Turns what has happened into events. Each is recorded once, however often and by however many it is seen.
import { HOUR, iso } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { statOf } from '../../base/files.ts';
import { oneLine, sha256 } from '../../base/text.ts';
import { agentJob, isEnabled } from '../../config/features.ts';
import { listensTo, SOURCES, type Source, type Triggers } from '../../config/keys/triggers.ts';
import { configPath, declaredJob } from '../../config/workspace.ts';
import { formerNames } from '../../core/jobs/renames.ts';
import { reapOrphans } from '../../core/runs/orphans.ts';
import { pauseOver } from '../../core/workspace/kill-switch.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Chore } from '../../kit/feature.ts';
import { safeText } from '../agent-loops/engine/session.ts';
import { agentLoop, loopFile } from '../agent-loops/loops-folder.ts';
import { chainOf } from './chain.ts';
import { type MonitorEvent, type TriggerLine, triggerLedger } from './ledger.ts';
import { logTail } from './log-tail.ts';
import { KEPT_MS, paceOf, triggeredJobs, waitingEvents, wasGivenUp } from './queue.ts';
import { SEARCHES, type Sighting } from './sources.ts';

const SUMMARY_CHARS = 700;

/** Since when a source counts: from the last edit of its file, so the very failure that makes us look is in time. */
function armedSince(store: Store, job: string, source: Source, on: Triggers): number {
  const digest = sha256(JSON.stringify(on[source])).slice(0, 16);
  return store.transact(() => {
    const sql = 'SELECT digest, since FROM trigger_arms WHERE job = ? AND source = ?';
    const armed = store.get<{ digest: string; since: number }>(sql, job, source);
    // A time in the future is from a clock that was wrong.
    if (armed?.digest === digest && armed.since <= store.now()) return armed.since;
    const files = [configPath(store), ...(agentLoop(store, job) ? [loopFile(store.home, job)] : [])];
    const since = Math.floor(Math.min(store.now(), Math.max(...files.map((file) => statOf(file)?.ctimeMs ?? 0))));
    store.append(triggerLedger, { type: 'trigger.armed', job, source, digest, since: iso(since) });
    return since;
  });
}

/** So that a trigger that is put back does not go through all that happened without it. */
export const disarmRemoved: Chore = (store) => {
  if (store.configProblem) return [];
  store.transact(() => {
    const armed = store.all<{ job: string; source: Source }>('SELECT job, source FROM trigger_arms');
    const gone = armed.filter(({ job, source }) => !listensTo(declaredJob(store, job)?.on, source));
    store.append(triggerLedger, ...gone.map((each) => ({ type: 'trigger.disarmed' as const, ...each })));
  });
  return [];
};

/** The job is not meant to run, so an event would only go stale. */
function whyOff(store: Store, job: string): string | undefined {
  const pause = pauseOver(store, job);
  if (pause) return pause.job ? 'it was paused' : 'the kill switch was on';
  if (!isEnabled(declaredJob(store, job))) return 'it was disabled';
  const closed = agentJob(store, job)?.closed?.(store, job);
  return closed && (closed.skip === 'ended' ? 'it had ended' : 'it was disabled');
}

function whyDropped(store: Store, job: string, event: MonitorEvent, trouble: string): string | undefined {
  if (event.chain.some((each) => each === job || formerNames(store, job).includes(each)))
    return `it came of ${job} itself (${event.chain.toReversed().join(' → ')})`;
  const { repeatHours } = paceOf(store, job);
  const sql = 'SELECT id FROM trigger_events WHERE job = ? AND dropped IS NULL AND at > ? AND trouble = ?';
  const earlier = repeatHours > 0 ? store.all<{ id: string }>(sql, job, store.now() - repeatHours * HOUR, trouble) : [];
  const isRepeat = earlier.some(({ id }) => !wasGivenUp(store, job, id));
  return whyOff(store, job) ?? (isRepeat ? 'it repeats an earlier event (on.repeatHours)' : undefined);
}

async function record(store: Store, job: string, source: Source, sighting: Sighting): Promise<void> {
  const { origin, trouble: sameness = sighting.id, ...seen } = sighting;
  const isKnown = () => store.get('SELECT 1 FROM trigger_events WHERE job = ? AND id = ?', job, seen.id);
  if (isKnown()) return;
  const summary = oneLine(safeText(store, seen.summary), SUMMARY_CHARS);
  const trouble = sha256(`${source} ${sameness}`).slice(0, 16);
  const event: MonitorEvent = { source, ...seen, summary, chain: chainOf(store, origin) };
  const early = whyDropped(store, job, event, trouble);
  const tail = event.run && !early ? await logTail(store, event.run) : undefined;
  store.transact(() => {
    if (isKnown()) return;
    const why = early ?? whyDropped(store, job, event, trouble);
    const line: TriggerLine = why
      ? { type: 'trigger.dropped', job, id: event.id, summary, why }
      : { type: 'trigger.fired', job, event: { ...event, tail }, trouble };
    store.append(triggerLedger, line);
  });
}

/** A source that cannot be read stops no other. Gives what went wrong with each such. */
export async function collectEvents(store: Store): Promise<string[]> {
  reapOrphans(store);
  disarmRemoved(store);
  const faults: string[] = [];
  for (const [job, on] of triggeredJobs(store)) {
    for (const source of SOURCES.filter((each) => listensTo(on, each))) {
      try {
        const since = Math.max(armedSince(store, job, source, on), store.now() - KEPT_MS);
        for (const each of await SEARCHES[source]({ store, job, on, since })) await record(store, job, source, each);
      } catch (error) {
        faults.push(`${job}: on.${source} could not be checked: ${messageOf(error)}`);
      }
    }
    store.transact(() => {
      const why = whyOff(store, job);
      if (!why) return;
      const dropped = waitingEvents(store, job).map(({ id }) => ({ type: 'trigger.dropped' as const, job, id, why }));
      store.append(triggerLedger, ...dropped);
    });
  }
  return faults;
}
