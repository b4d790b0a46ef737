import { oneLine } from '../../../base/text.ts';
import { type ActionStore, withActions } from '../../../core/actions/kinds/kinds.ts';
import { type Action, stateText } from '../../../core/actions/ledger.ts';
import { approve, deny, undo } from '../../../core/actions/operator.ts';
import { actionJson, actionLine, wordingOf } from '../../../core/actions/wording.ts';
import type { Store } from '../../../core/workspace/store.ts';
import { outputLines } from '../../../kit/cli/action-text.ts';
import type { CliCommand, Definition } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';

/** What the operator's decision came to, in one line, and what it printed if it ran. */
export function decidedText(store: ActionStore, action: Action): string {
  const sequel = [
    wordingOf(store, action).sequel?.(action),
    store.dryRun && '(This was a dry run, so nothing was changed.)',
  ];
  const line = oneLine(
    [`${actionLine(store, action)} is ${stateText(action.state)}.`, ...sequel].filter(Boolean).join(' '),
    1000,
  );
  return [line, ...(action.state === 'applied' ? outputLines(action) : [])].join('\n');
}

function decision(command: CliCommand, act: (store: Store, id: string, reason?: string) => Promise<Action>): void {
  command.argument('<id>', "the action's id, or enough of its start");
  command
    .withAt()
    .writes<{ reason?: string }>(`loopkeeper ${command.name()} 3f9a`, async (base, options, id: string) => {
      const store = await withActions(base);
      const action = await act(store, id, options.reason);
      present(options, actionJson(action, action.state), () => decidedText(store, action));
    });
}

export const approveCommand: Definition = (command) =>
  decision(command.description('apply a pending change now'), approve);

export const denyCommand: Definition = (command) =>
  decision(command.description('turn a pending change down').option('--reason <text>', 'why, for the record'), deny);

export const undoCommand: Definition = (command) => decision(command.description('take an applied change back'), undo);
