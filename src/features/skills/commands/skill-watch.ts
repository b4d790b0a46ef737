import { count } from '../../../base/format.ts';
import { oneLine } from '../../../base/text.ts';
import { loopCommand } from '../../../kit/cli/loop-command.ts';
import { toTerminal } from '../../../kit/cli/terminal.ts';
import { NO_SOURCES } from '../catalog.ts';
import { skillJson } from '../skill.ts';
import { mentionText } from '../watch/mentions.ts';
import { reportParts, type SkillWatchResult, skillWatch } from '../watch/watch.ts';

export const skillWatchCommand = loopCommand<SkillWatchResult>({
  description: "add to today's memory which skills were added, removed or changed",
  force: 'look again, even if it has today',
  work: (store, { force }) => skillWatch(store, force),
  json(result) {
    const { added = [], removed: gone = [], changed = [], warnings = [], baseline = [], faults = [] } = result ?? {};
    const removed = gone.map(({ mentions, ...skill }) => ({
      ...skillJson(skill),
      jobs: mentions.map(({ job }) => job),
      mentions,
    }));
    return { added: added.map(skillJson), removed, changed, warnings, baseline, faults, skipped: null };
  },
  text: ({ dryRun, env }, result) => toTerminal([...reportParts(result), { text: summary(result, dryRun) }], env),
  warnings({ newWarnings, removed, faults }, { quiet }) {
    const missed = removed
      .filter(({ mentions }) => mentions.length > 0)
      .map(
        ({ name, mentions }) => `The removed skill ${name} is mentioned by ${mentions.map(mentionText).join(', ')}.`,
      );
    // Only what is new, or cron would mail the same warning every day.
    const news = quiet ? [...newWarnings.map(({ message }) => message), ...missed] : [];
    return [...news.map((line) => oneLine(line)), ...faults.map((fault) => `${fault} None of them counts as removed.`)];
  },
});

function summary(result: SkillWatchResult, dryRun: boolean): string {
  const { added, removed, changed, sources, baseline, skills, faults } = result;
  if (sources.length === 0) return NO_SOURCES;
  const differs = added.length + removed.length + changed.length > 0;
  return [
    `Watching ${count(skills, 'skill')}.`,
    baseline.length > 0 && `This is the baseline for ${baseline.join(', ')}.`,
    !differs && baseline.length + faults.length === 0 && 'Nothing has changed.',
    dryRun ? '(This was a dry run, so nothing was written.)' : differs && "The diff is in today's memory.",
  ]
    .filter(Boolean)
    .join(' ');
}
