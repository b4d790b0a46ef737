// One look over all the jobs: who is there, what is wrong with them, and who has gone.
import type { HostJob } from '../../adapters/host.ts';
import type { AlertEvent } from '../../alerts/events.ts';
import { type AlertState, alertId } from '../../alerts/state.ts';
import { isBuiltin } from '../../store/builtin-loops.ts';
import { DAY, horizonOf, iso } from '../../store/clock.ts';
import { duration, some } from '../../store/format.ts';
import type { Workspace } from '../../store/workspace.ts';
import { type Activities, upTo } from './activity.ts';
import { type Trouble, troubleWith } from './health.ts';
import { hostMembers, type Member, ownMembers, type Roll } from './roll.ts';

/** Removing a job is usually on purpose, so it is reported for this long at most, and only until acknowledged. */
const VANISHED_FOR_MS = 3 * DAY;

const GONE = 'gone';
const UNLISTED = 'unlisted';

export type Survey = {
  members: Member[];
  troubles: Trouble[];
  /** For the alert ledger: jobs that are new, changed or gone. */
  sightings: AlertEvent[];
  /** The host's jobs could not be judged one by one. */
  hostSilent: boolean;
};

export function survey(
  workspace: Workspace,
  activities: Activities,
  state: AlertState,
  hostJobs: HostJob[] | undefined,
): Survey {
  const now = workspace.now();
  const seen = new Map([...state.seen].filter(([, { since }]) => since <= horizonOf(now)));
  const roll: Roll = { workspace, activities: upTo(now, activities), seen };
  const [own, hosted] = [ownMembers(roll), hostMembers(roll, hostJobs ?? [])];
  const members = [...own, ...hosted];
  const troubleOf = (member: Member): Trouble[] => (member.off ? [] : troubleWith(member, now));
  const hostTroubles = hosted.flatMap(troubleOf);
  const silence = hostSilence(hosted, hostTroubles, now);

  const gone = departed(roll, members, hostJobs !== undefined);
  const vanished = gone
    .filter(
      ({ subject, since }) =>
        now - since < VANISHED_FOR_MS && !state.alerts.get(alertId({ kind: 'vanished', subject }))?.acknowledged,
    )
    .map(({ subject, name, lastRunAt }): Trouble => {
      const message = `${name} has vanished from ${subject.includes(':') ? 'OpenClaw' : 'the config'}. If you removed it: loopkeeper alerts ack ${name}`;
      return { kind: 'vanished', subject, name, message, lastRunAt };
    });

  const present = members.map(({ key, name, listed, expects }) => ({
    subject: key,
    name,
    expects: listed || isBuiltin(key) ? expects : UNLISTED,
  }));
  const sightings = [...present, ...gone.map(({ subject, name }) => ({ subject, name, expects: GONE }))]
    .filter(({ subject, expects }) => seen.get(subject)?.expects !== expects)
    .map((sighting): AlertEvent => ({ type: 'job.seen', ...sighting }));
  const troubles = [...own.flatMap(troubleOf), ...(silence ? [silence] : hostTroubles), ...vanished];
  return { members, troubles, sightings, hostSilent: silence !== undefined };
}

/** A host that is read from its files cannot fail to answer. That it is down shows as several jobs late, and none run. */
function hostSilence(hosted: readonly Member[], troubles: readonly Trouble[], now: number): Trouble | undefined {
  const late = troubles.filter(({ dueAt }) => dueAt !== undefined);
  const newest = Math.max(0, ...hosted.map(({ activity }) => activity.starts.at(-1) ?? 0));
  const sinceThen = late.filter(({ dueAt = '' }) => Date.parse(dueAt) > newest);
  if (sinceThen.length < 2) return undefined;
  const silent = newest > 0 ? `for ${duration(now - newest)}` : 'at all';
  const message = `OpenClaw seems to be down: it has run nothing ${silent}, and these are overdue: ${some(
    late.map(({ name }) => name),
    10,
  )}.`;
  return {
    kind: 'host-down',
    subject: 'openclaw',
    name: 'OpenClaw',
    message,
    lastRunAt: newest > 0 ? iso(newest) : null,
  };
}

type Departure = { subject: string; name: string; since: number; lastRunAt: string | null };

/** Jobs that were expected and are no longer listed. Nothing is concluded from a list that could not be read. */
function departed(
  { workspace, activities, seen }: Roll,
  members: readonly Member[],
  hostAnswered: boolean,
): Departure[] {
  const now = workspace.now();
  const here = new Set(members.map(({ key }) => key));
  return [...new Set([...seen.keys(), ...activities.keys])].flatMap((subject) => {
    const hosted = subject.includes(':');
    if (here.has(subject) || isBuiltin(subject) || (hosted ? !hostAnswered : workspace.configProblem)) return [];
    const sighting = seen.get(subject);
    if (sighting && [UNLISTED, 'disabled', 'unwatched'].includes(sighting.expects)) return [];
    const last = activities.of(subject).starts.at(-1);
    // One that went before the watchdog ever looked is news only if it was ours and ran lately.
    if (!sighting && (hosted || now - (last ?? 0) >= VANISHED_FOR_MS)) return [];
    const since = sighting?.expects === GONE ? sighting.since : now;
    return [{ subject, name: sighting?.name ?? subject, since, lastRunAt: last === undefined ? null : iso(last) }];
  });
}
