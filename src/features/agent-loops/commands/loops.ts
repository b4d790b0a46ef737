import { wallMinute, type Zone } from '../../../base/clock.ts';
import { EXIT } from '../../../base/errors.ts';
import { stateName } from '../../../base/format.ts';
import { pause } from '../../../core/jobs/pause.ts';
import { reapOrphans } from '../../../core/runs/orphans.ts';
import { shortId } from '../../../core/runs/queries.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';
import { toTerminal } from '../../../kit/cli/terminal.ts';
import { requireAgent } from '../find.ts';
import { EXAMPLES, type LoopStatus, loopStatuses, newLoop, resumeLoop } from '../manage.ts';

const HEADER = ['Loop', 'State', 'Schedule', 'Runs>', 'Attempts', 'Last run'];

const row = ({ name, state, schedule, runs, attempts, last }: LoopStatus, zone: Zone): string[] => [
  name,
  stateName(state),
  schedule ?? 'none',
  String(runs),
  attempts ? `${attempts.used} of ${attempts.allowed}` : 'standing',
  last ? `${shortId(last.run)} ${wallMinute(Date.parse(last.at), zone)} ${stateName(last.outcome)}` : '',
];

export const loopsCommand: Definition = (command, context) => {
  command.name('loops').description('make, list, pause and resume the agent loops in loops/');

  const list = command.command('list', { isDefault: true }).description('list them; exit 2 if a file has a mistake');
  withCommonFlags(list, { example: 'loopkeeper loops list' }).action(async () => {
    const options = list.optsWithGlobals<CommonOptions>();
    const store = await open(context, { ...options, dryRun: true });
    reapOrphans(store);
    const loops = loopStatuses(store);
    const table = { header: HEADER, rows: loops.map((loop) => row(loop, store.config.timezone)) };
    present(options, { loops }, () =>
      loops.length > 0
        ? toTerminal([{ table }], context.env)
        : `There are no loops. Try: loopkeeper loops new ${EXAMPLES.at(-1)}`,
    );
    for (const { problem } of loops) if (problem) context.warn(problem);
    if (loops.some(({ problem }) => problem)) process.exitCode = EXIT.usage;
  });

  const create = command
    .command('new')
    .description('write loops/NAME.md')
    .argument('<name>')
    .option('--from <example>', `start from ${EXAMPLES.join(', ')} (default: the example of that name, if any)`);
  withCommonFlags(create, { writes: true, example: 'loopkeeper loops new nginx --from log-triage' }).action(
    async (name: string) => {
      const options = create.optsWithGlobals<CommonOptions & { from?: string }>();
      const made = newLoop(await open(context, options), name, options.from);
      present(options, { name, ...made }, () =>
        options.dryRun
          ? `Would write ${made.file}.`
          : `Wrote ${made.file}. Edit it, and see its briefing with: loop-run ${name} --dry-run\n"loopkeeper crontab --install" puts its schedule in force.`,
      );
    },
  );

  const hold = command
    .command('pause')
    .description('skip its triggers; a run that is going on may finish')
    .argument('<name>');
  withCommonFlags(hold, { writes: true, example: 'loopkeeper loops pause log-triage' }).action(async (name: string) => {
    const options = hold.optsWithGlobals<CommonOptions>();
    const store = await open(context, options);
    await pause(store, requireAgent(store, name), true);
    present(options, { name, paused: true }, () => `${options.dryRun ? 'Would pause' : 'Paused'} ${name}.`);
  });

  const release = command
    .command('resume')
    .description('lift its pause, or start one that has ended afresh')
    .argument('<name>');
  withCommonFlags(release, { writes: true, example: 'loopkeeper loops resume log-triage' }).action(
    async (name: string) => {
      const options = release.optsWithGlobals<CommonOptions>();
      const { wasPaused, reopened } = await resumeLoop(await open(context, options), name);
      const afresh = reopened ? ` It had ended (${stateName(reopened)}), and starts afresh.` : '';
      present(options, { name, wasPaused, reopened }, () =>
        wasPaused || reopened
          ? `${options.dryRun ? 'Would resume' : 'Resumed'} ${name}.${afresh}`
          : `${name} was neither paused nor ended.`,
      );
    },
  );
};
