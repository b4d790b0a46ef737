import type { Command } from 'commander';
import { hostLabel } from '../../../adapters/hosts/kinds.ts';
import { oneLine } from '../../../base/text.ts';
import type { Context } from '../../../config/workspace.ts';
import { actionJson } from '../../../core/actions/json.ts';
import { type Action, limitText, stateText } from '../../../core/actions/ledger.ts';
import { approve, deny, undo } from '../../../core/actions/operator.ts';
import { PROBATION } from '../../../core/actions/probation-rules.ts';
import type { Store } from '../../../core/workspace/store.ts';
import { outputLines } from '../../../kit/cli/action-text.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';
import { actionLine } from '../../../kit/cli/wording.ts';

type Options = CommonOptions & { reason?: string };

/** What the operator's decision came to, in one line, and what it printed if it ran. */
export function decidedText(store: Store, action: Action): string {
  const edit = action.kind === 'cron_edit' ? action : undefined;
  const sequel = [
    edit?.state === 'applied' && `It is on probation for the next ${PROBATION.runs} runs or ${PROBATION.days} days.`,
    edit?.state === 'undone' && `${edit.field} is back at ${limitText(edit.old)}.`,
    edit?.state === 'undone' &&
      edit.host &&
      edit.old === null &&
      `(If ${hostLabel(edit.host)} cannot unset a limit, the job gets its default.)`,
    store.dryRun && '(This was a dry run, so nothing was changed.)',
  ];
  const line = oneLine(
    [`${actionLine(action)} is ${stateText(action.state)}.`, ...sequel].filter(Boolean).join(' '),
    1000,
  );
  return [line, ...(action.state === 'applied' ? outputLines(action) : [])].join('\n');
}

function decision(
  command: Command,
  context: Context,
  act: (store: Store, id: string, reason?: string) => Promise<Action>,
): void {
  command.argument('<id>', "the action's id, or enough of its start");
  withCommonFlags(command, { writes: true, at: true, example: `loopkeeper ${command.name()} 3f9a` }).action(
    async (id: string) => {
      const options = command.optsWithGlobals<Options>();
      const store = await open(context, options);
      const action = await act(store, id, options.reason);
      present(options, actionJson(action, action.state), () => decidedText(store, action));
    },
  );
}

export const approveCommand: Definition = (command, context) =>
  decision(command.name('approve').description('apply a pending change now'), context, approve);

export const denyCommand: Definition = (command, context) =>
  decision(
    command.name('deny').description('turn a pending change down').option('--reason <text>', 'why, for the record'),
    context,
    deny,
  );

export const undoCommand: Definition = (command, context) =>
  decision(command.name('undo').description('take an applied change back'), context, undo);
