import { wallMinute, type Zone } from '../../../base/clock.ts';
import { EXIT } from '../../../base/errors.ts';
import { stateName } from '../../../base/format.ts';
import { pause } from '../../../core/jobs/pause.ts';
import { reapOrphans } from '../../../core/runs/orphans.ts';
import { shortId } from '../../../core/runs/queries.ts';
import type { Definition } from '../../../kit/cli/command.ts';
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

export const loopsCommand: Definition = (command) => {
  command.description('make, list, pause and resume the agent loops in loops/');

  const list = command.verb('list', 'list them; exit 2 if a file has a mistake', { isDefault: true });
  list.reads('loopkeeper loops list', (store, options) => {
    reapOrphans(store);
    const loops = loopStatuses(store);
    const table = { header: HEADER, rows: loops.map((loop) => row(loop, store.config.timezone)) };
    present(options, { loops }, () =>
      loops.length > 0
        ? toTerminal([{ table }], store.env)
        : `There are no loops. Try: loopkeeper loops new ${EXAMPLES.at(-1)}`,
    );
    for (const { problem } of loops) if (problem) store.warn(problem);
    if (loops.some(({ problem }) => problem)) process.exitCode = EXIT.usage;
  });

  const create = command
    .verb('new', 'write loops/NAME.md')
    .argument('<name>')
    .option('--from <example>', `start from ${EXAMPLES.join(', ')} (default: the example of that name, if any)`);
  create.writes<{ from?: string }>('loopkeeper loops new nginx --from log-triage', (store, options, name: string) => {
    const made = newLoop(store, name, options.from);
    present(options, { name, ...made }, () =>
      options.dryRun
        ? `Would write ${made.file}.`
        : `Wrote ${made.file}. Edit it, and see its briefing with: loop-run ${name} --dry-run\n"loopkeeper crontab --install" puts its schedule in force.`,
    );
  });

  const hold = command.verb('pause', 'skip its triggers; a run that is going on may finish').argument('<name>');
  hold.writes('loopkeeper loops pause log-triage', async (store, options, name: string) => {
    await pause(store, requireAgent(store, name), true);
    present(options, { name, paused: true }, `${options.dryRun ? 'Would pause' : 'Paused'} ${name}.`);
  });

  const release = command.verb('resume', 'lift its pause, or start one that has ended afresh').argument('<name>');
  release.writes('loopkeeper loops resume log-triage', async (store, options, name: string) => {
    const { wasPaused, reopened } = await resumeLoop(store, name);
    const afresh = reopened ? ` It had ended (${stateName(reopened)}), and starts afresh.` : '';
    present(options, { name, wasPaused, reopened }, () =>
      wasPaused || reopened
        ? `${options.dryRun ? 'Would resume' : 'Resumed'} ${name}.${afresh}`
        : `${name} was neither paused nor ended.`,
    );
  });
};
