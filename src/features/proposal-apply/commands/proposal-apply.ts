import { EXIT } from '../../../base/errors.ts';
import { count } from '../../../base/format.ts';
import type { Part } from '../../../base/markdown.ts';
import { withActions } from '../../../core/actions/kinds/kinds.ts';
import { type ActionState, stateOf } from '../../../core/actions/ledger.ts';
import { actionJson, actionLine } from '../../../core/actions/wording.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';
import { toTerminal } from '../../../kit/cli/terminal.ts';
import { type Applied, proposalApply } from '../apply.ts';

/** The lists of the result, by their JSON keys. */
const LISTS: Record<string, { title: string; states: ActionState[] }> = {
  applied: { title: 'Applied', states: ['applied'] },
  pending: { title: 'Pending operator review', states: ['pending'] },
  refused: { title: 'Refused', states: ['refused', 'superseded'] },
  rolledBack: { title: 'Rolled back', states: ['rolled_back'] },
  failed: { title: 'Failed', states: ['failed'] },
  kept: { title: 'Kept', states: ['kept'] },
  ineffective: { title: 'Not in force', states: ['ineffective'] },
  overridden: { title: 'Overridden by the operator', states: ['overridden'] },
  expired: { title: 'Expired', states: ['expired'] },
  joined: { title: 'Already pending', states: ['joined'] },
};

const NOTHING: Applied = { events: [], problems: [], waiting: 0, open: 0, faults: [], idle: true };

export const proposalApplyCommand: Definition = (command, context) => {
  command
    .name('proposal-apply')
    .description('apply the proposals that are within bounds, and keep or roll back earlier changes');
  withCommonFlags(command, { writes: true, at: true, example: 'proposal-apply --dry-run' }).action(async () => {
    const options = command.optsWithGlobals<CommonOptions>();
    const store = await withActions(await open(context, options));
    const outcome = await proposalApply(store);
    const [result, skipped] = 'skip' in outcome ? [NOTHING, outcome.reason] : [outcome, undefined];
    const { events, problems, faults, open: stillOpen } = result;
    const listed = (states: ActionState[]) => events.filter((event) => states.includes(stateOf(event)));

    const lists = Object.entries(LISTS).map(([key, { states }]) => [
      key,
      listed(states).map((event) => actionJson(event, stateOf(event))),
    ]);
    present(options, { ...Object.fromEntries(lists), problems, faults, skipped }, () => {
      if (skipped) return `proposal-apply skipped: ${skipped}`;
      const parts: Part[] = Object.values(LISTS)
        .map(({ title, states }) => ({
          title,
          items: listed(states).map((event) => [actionLine(store, event), event.why]),
        }))
        .filter(({ items }) => items.length > 0);
      return toTerminal([...parts, ...closing(result, parts.length > 0, options.dryRun)], context.env);
    });

    for (const problem of [...problems, ...faults]) context.warn(problem);
    if (options.quiet) {
      for (const event of listed(['rolled_back', 'ineffective', 'failed']))
        context.warn(`${actionLine(store, event)}: ${event.why}.`);
    }
    if (faults.length === 0) return;
    if (stillOpen > 0) context.warn(`${count(stillOpen, 'proposal stays', 'proposals stay')} open for the next run.`);
    process.exitCode = EXIT.fault;
  });
};

function closing({ waiting }: Applied, didAnything: boolean, dryRun = false): Part[] {
  const text = [
    !didAnything && 'Nothing to do.',
    waiting > 0 && `${count(waiting, 'action waits', 'actions wait')} for you: loopkeeper review`,
    dryRun && didAnything && '(This was a dry run, so nothing was changed.)',
  ].filter(Boolean);
  return text.length > 0 ? [{ text: text.join(' ') }] : [];
}
