// Removed skills that jobs still mention. Each is an alert until the skill is back or the mentions have gone.
import { hostPrompts } from '../../../adapters/hosts/hosts.ts';
import { ANY_HOST } from '../../../adapters/hosts/kinds.ts';
import { messageOf } from '../../../base/errors.ts';
import { some } from '../../../base/format.ts';
import { oneLine } from '../../../base/text.ts';
import { hasNotifier, type Workspace } from '../../../config/workspace.ts';
import { openAlertBook } from '../../../core/alerts/book.ts';
import { alertAbout } from '../../../core/alerts/deliver.ts';
import type { Condition, Resolution } from '../../../core/alerts/events.ts';
import { type Alert, reconcileAlerts } from '../../../core/alerts/state.ts';
import { namesOf } from '../skill.ts';
import { declaredJobTexts, type Mention, mentionsOf, mentionText } from './mentions.ts';
import type { SkillSnapshot } from './snapshot.ts';

/** `unsure` when the host's jobs could not be searched. Every skill then stays in `missed`, for the next run. */
type Search = { missed: (SkillSnapshot['missed'][number] & { mentions: Mention[] })[]; unsure: boolean };

export async function searchJobs(
  workspace: Workspace,
  gone: SkillSnapshot['missed'],
  signal?: AbortSignal,
): Promise<Search> {
  if (gone.length === 0) return { missed: [], unsure: false };
  const hosted = await hostPrompts(workspace, signal).catch((error) => {
    workspace.warn(`${ANY_HOST}'s jobs will be searched for the removed skills on the next run: ${messageOf(error)}`);
  });
  const texts = [
    ...declaredJobTexts(workspace),
    ...(hosted ?? []).map((prompt) => ({ ...prompt, where: `its message in ${ANY_HOST}` })),
  ];
  const missed = gone.map((skill) => ({ ...skill, mentions: mentionsOf(namesOf(skill), texts) }));
  return { missed: missed.filter(({ mentions }) => mentions.length > 0 || !hosted), unsure: !hosted };
}

export async function alertAboutMissed(workspace: Workspace, { missed, unsure }: Search): Promise<void> {
  const conditions = missed.flatMap(({ name, mentions }): Condition[] => {
    const jobs = mentions.filter(({ enabled }) => enabled).map(mentionText);
    const message = `The skill ${name} was removed, and is still mentioned by ${some(jobs, 5)}. Put it back, or edit what mentions it.`;
    return jobs.length > 0 ? [{ kind: 'skill-removed', subject: name, name, message: oneLine(message, 600) }] : [];
  });
  const resolutionOf = ({ kind, subject }: Alert): Resolution =>
    kind !== 'skill-removed' || (unsure && missed.some(({ name }) => name === subject)) ? 'unknown' : 'moot';

  const book = await openAlertBook(workspace);
  // With no notifier it is left for the watchdog, whose output is where that operator reads alerts.
  if (conditions.length > 0 && hasNotifier(workspace)) await alertAbout(workspace, book, conditions, resolutionOf);
  else book.update((state) => reconcileAlerts(state, conditions, resolutionOf));
}
