import { EXPERIMENT_CYCLE } from '../../loops/experiment-cycle/course.ts';
import { type Cycled, experimentCycle, NO_CYCLE } from '../../loops/experiment-cycle/cycle.ts';
import { stepName, stepWhy } from '../../loops/experiment-cycle/wording.ts';
import { EXIT } from '../../store/errors.ts';
import type { ExperimentStep } from '../../store/ledgers/experiments.ts';
import { groupBy } from '../../store/lists.ts';
import type { Part } from '../../store/markdown.ts';
import type { Store } from '../../store/store.ts';
import { printable } from '../../store/text.ts';
import { present } from '../output.ts';
import { itemsOf } from '../parts.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../program.ts';
import { toTerminal } from '../terminal.ts';

export const experimentCycleCommand: Definition = (command, context) => {
  command
    .name(EXPERIMENT_CYCLE)
    .description('measure the running experiments, keep or undo those that have ended, and design the next')
    .option('--force', 'do it again, although it has been done today');
  withCommonFlags(command, { writes: true, at: true, example: 'experiment-cycle --dry-run' }).action(async () => {
    const options = command.optsWithGlobals<CommonOptions & { force?: boolean }>();
    const store = await open(context, options);
    const night = await experimentCycle(store, options.force);
    const result = 'skip' in night ? { ...NO_CYCLE, skipped: night.reason } : night;
    present(options, result, () =>
      'skip' in night ? `${EXPERIMENT_CYCLE} skipped: ${night.reason}` : text(store, night),
    );
    if (result.faults.length === 0) return;
    context.warn(result.faults.join('\n'));
    process.exitCode = EXIT.fault;
  });
};

function text(store: Store, { events, model, notDesigned, prompts, memory }: Cycled): string {
  const steps = events.filter((event): event is ExperimentStep => 'id' in event);
  const readings = events.flatMap((event) =>
    event.type === 'metric.measured' ? [[`${event.metric} is ${event.value}.`]] : [],
  );
  const closing = itemsOf([
    ...events.map((event) => event.type === 'design.rejected' && `Rejected "${event.hypothesis}": ${event.why}`),
    notDesigned && `No new experiment, because ${notDesigned.replace(/\.?$/, '.')}`,
    memory && `Noted in ${memory}.`,
    store.dryRun &&
      'This was a dry run: no command or model was called, so any verdict is by rule, and nothing was changed.',
  ]);
  const parts: Part[] = [
    { items: readings },
    ...[...groupBy(steps, ({ id }) => id)].map(([id, own]) => ({
      title: `${id}: ${own[0]?.hypothesis}`,
      items: own.map((step) => [`${stepName(step)}: ${stepWhy(step)}`]),
    })),
    { items: closing },
  ];
  const asked = prompts.map(({ system, prompt }) => `The prompt for ${model}:\n\n${system}\n\n${printable(prompt)}`);
  return [
    ...asked,
    toTerminal(
      parts.filter(({ items }) => items?.length),
      store.env,
    ),
  ].join('\n\n');
}
