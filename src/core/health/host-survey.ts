// The verdicts on a host's jobs, and what is wrong with the host as a whole.

import { configuredKind, hostKind, hostLabel } from '../../adapters/hosts/kinds.ts';
import { HOUR, horizonOf, iso } from '../../base/clock.ts';
import { count, duration, some } from '../../base/format.ts';
import type { Condition } from '../alerts/events.ts';
import type { HostReading } from '../jobs/host-archive.ts';
import { type Trouble, verdictOf } from './health.ts';
import { hostMembers } from './host-roll.ts';
import type { Judged, Roll } from './roll.ts';

/** Eight ticks. What the watchdog last saw longer ago than this says nothing of the present. */
export const WATCHDOG_SILENT_MS = 2 * HOUR;

/** One of our own jobs could have the same subject, but then it would have that for its name too. */
export const isAboutHost = ({ subject, name }: Condition): boolean => hostKind(subject)?.label === name;

type HostSurvey = { members: Judged[]; troubles: Trouble[] };

/** `predicate` follows the host's label. */
function aboutHost(host: string, kind: Trouble['kind'], predicate: string, lastRunAt: string | null = null): Trouble {
  const name = hostLabel(host);
  return { subject: host, name, kind, message: name + predicate, lastRunAt };
}

function whyUnread(host: string, { failure, readAt }: HostReading, now: number): Trouble | undefined {
  if (failure) return aboutHost(host, 'host-down', ` is down: ${failure}`);
  if (readAt !== undefined && now - readAt <= WATCHDOG_SILENT_MS) return undefined;
  const when = readAt === undefined ? 'have not been read yet' : `were last read ${duration(now - readAt)} ago`;
  return aboutHost(host, 'unknown', `'s jobs ${when}. Run: freshness-watchdog`);
}

/** Files cannot fail to answer. That their host is down shows as several jobs that fell due after its last sign of life. */
function silenceOf(host: string, { jobs }: HostReading, members: readonly Judged[], now: number) {
  const signs = [
    ...jobs.flatMap(({ lastRunAt = 0, runningSince = 0 }) => [lastRunAt, runningSince]),
    ...members.flatMap(({ activity: { starts, skip } }) => [starts.at(-1) ?? 0, skip ? Date.parse(skip.ts) : 0]),
  ];
  const newest = Math.max(0, ...signs.filter((at) => at <= horizonOf(now)));
  const explains = ({ dueAt }: Trouble): boolean => dueAt !== undefined && Date.parse(dueAt) > newest;
  const late = members.filter(({ verdict }) => verdict.troubles.some(explains)).map(({ name }) => name);
  if (late.length < 2) return undefined;
  const silent = newest > 0 ? `for ${duration(now - newest)}` : 'at all';
  const message = ` seems to be down: it has run nothing ${silent}, and these are overdue: ${some(late, 10)}.`;
  return { trouble: aboutHost(host, 'host-down', message, newest > 0 ? iso(newest) : null), explains };
}

export function surveyHost(roll: Roll, reading: HostReading): HostSurvey {
  const now = roll.workspace.now();
  const members = hostMembers(roll, reading).map((member) => ({ ...member, verdict: verdictOf(member, now) }));
  const { jobs, unreadable, failure, fromFiles } = reading;
  const host = jobs[0]?.host ?? configuredKind(roll.workspace.config)?.name ?? '';
  const unread = whyUnread(host, reading, now);
  const silence = fromFiles && !failure ? silenceOf(host, reading, members, now) : undefined;
  const troubles = [
    unread,
    silence?.trouble,
    !unread &&
      unreadable.length > 0 &&
      aboutHost(host, 'unknown', ` has ${count(unreadable.length, 'job')} that cannot be read. ${unreadable[0]}`),
  ].filter((trouble) => typeof trouble === 'object');
  const hostUnseen = (unread ?? silence?.trouble)?.message;
  if (!hostUnseen) return { members, troubles };

  // What was last seen of a host that does not answer is no news. Silence accounts only for the slots missed in it.
  const cover = (trouble: Trouble): Trouble =>
    failure || silence?.explains(trouble) ? { ...trouble, covered: true } : trouble;
  return {
    troubles,
    members: members.map((member) => {
      const verdict = verdictOf({ ...member, hostUnseen }, now);
      return { ...member, hostUnseen, verdict: { ...verdict, troubles: verdict.troubles.map(cover) } };
    }),
  };
}
