import { readInbox } from '../../actions/inbox.ts';
import { actionJson } from '../../actions/json.ts';
import { waitingActions } from '../../actions/pending.ts';
import { executableOf } from '../../actions/proposal.ts';
import { wallMinute } from '../../store/clock.ts';
import { count } from '../../store/format.ts';
import { allActions } from '../../store/ledgers/action-queries.ts';
import { stateText } from '../../store/ledgers/actions.ts';
import type { Part } from '../../store/markdown.ts';
import { pendingText } from '../action-text.ts';
import { present } from '../output.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../program.ts';
import { toTerminal } from '../terminal.ts';
import { actionLine } from '../wording.ts';

export const proposalsCommand: Definition = (command, context) => {
  command
    .name('proposals')
    .description('list the changes that wait for your decision')
    .option('--all', 'list every action');
  withCommonFlags(command, { at: true, example: 'loopkeeper proposals' }).action(async () => {
    const options = command.optsWithGlobals<CommonOptions & { all?: boolean }>();
    const store = await open(context, { ...options, dryRun: true });
    const actions = options.all ? allActions(store) : waitingActions(store);
    const undecided = readInbox(store).undecided.length;
    const key = options.all ? 'actions' : 'pending';
    const listed = actions.map((action) => ({ ...actionJson(action, action.state), executable: executableOf(action) }));
    present(options, { [key]: listed, undecided }, () => {
      const rows = actions.map((action) => [
        wallMinute(Date.parse(action.ts), store.config.timezone),
        stateText(action.state),
        actionLine(action),
      ]);
      const parts: Part[] = options.all
        ? [actions.length > 0 ? { table: { header: ['When', 'State', 'Action'], rows } } : { text: 'No actions yet.' }]
        : [
            {
              text:
                actions.length > 0
                  ? 'Decide with: loopkeeper approve ID, deny ID, or review'
                  : 'Nothing waits for you.',
            },
          ];
      if (undecided > 0)
        parts.push({
          text: `${count(undecided, 'new proposal has', 'new proposals have')} not been through proposal-apply yet.`,
        });
      const waiting = options.all ? [] : actions.map((action) => pendingText(store, action));
      return [...waiting, toTerminal(parts, context.env)].join('\n\n');
    });
  });
};
