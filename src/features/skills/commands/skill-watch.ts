import { EXIT } from '../../../base/errors.ts';
import { count } from '../../../base/format.ts';
import { oneLine } from '../../../base/text.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';
import { toTerminal } from '../../../kit/cli/terminal.ts';
import { NO_SOURCES } from '../catalog.ts';
import { skillJson } from '../skill.ts';
import { mentionText } from '../watch/mentions.ts';
import { reportParts } from '../watch/report.ts';
import { type SkillWatchResult, skillWatch } from '../watch/watch.ts';

const NOTHING: SkillWatchResult = {
  added: [],
  removed: [],
  changed: [],
  warnings: [],
  newWarnings: [],
  sources: [],
  baseline: [],
  skills: 0,
  faults: [],
  idle: true,
};

export const skillWatchCommand: Definition = (command, context) => {
  command
    .name('skill-watch')
    .description("add to today's memory which skills were added, removed or changed")
    .option('--force', 'look again, even if it has today');
  withCommonFlags(command, { writes: true, at: true, example: 'skill-watch --dry-run' }).action(async () => {
    const options = command.optsWithGlobals<CommonOptions & { force?: boolean }>();
    const outcome = await skillWatch(await open(context, options), options.force);
    const [result, skipped] = 'skip' in outcome ? [NOTHING, outcome.reason] : [outcome, null];
    const { changed, warnings, baseline, faults } = result;
    const added = result.added.map(skillJson);
    const removed = result.removed.map(({ mentions, ...skill }) => ({
      ...skillJson(skill),
      jobs: mentions.map(({ job }) => job),
      mentions,
    }));
    present(options, { added, removed, changed, warnings, baseline, faults, skipped }, () =>
      skipped
        ? `skill-watch skipped: ${skipped}`
        : toTerminal([...reportParts(result), { text: summary(result, options.dryRun) }], context.env),
    );

    if (options.quiet) {
      // Only what is new, or cron would mail the same warning every day.
      for (const { message } of result.newWarnings) context.warn(oneLine(message));
      for (const { name, mentions } of removed.filter(({ jobs }) => jobs.length > 0)) {
        context.warn(oneLine(`The removed skill ${name} is mentioned by ${mentions.map(mentionText).join(', ')}.`));
      }
    }
    for (const fault of faults) context.warn(`${fault} None of them counts as removed.`);
    if (faults.length > 0) process.exitCode = EXIT.fault;
  });
};

function summary(
  { added, removed, changed, sources, baseline, skills, faults }: SkillWatchResult,
  dryRun = false,
): string {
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
