import { groupBy } from '../../../base/lists.ts';
import type { Part } from '../../../base/markdown.ts';
import { printable } from '../../../base/text.ts';
import type { Store } from '../../../core/workspace/store.ts';
import { loopCommand } from '../../../kit/cli/loop-command.ts';
import { itemsOf, toTerminal } from '../../../kit/cli/terminal.ts';
import { type Cycled, experimentCycle, NO_CYCLE } from '../cycle.ts';
import type { ExperimentStep } from '../ledger.ts';
import { stepName, stepWhy } from '../view.ts';

export const experimentCycleCommand = loopCommand<Cycled>({
  description: 'measure the running experiments, keep or undo those that have ended, and design the next',
  force: 'do it again, although it has been done today',
  work: (store, { force }) => experimentCycle(store, force),
  json: (night = NO_CYCLE) => night,
  text,
});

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
  const filled = parts.filter(({ items }) => items?.length);
  return [...asked, toTerminal(filled, store.env)].join('\n\n');
}
