import path from 'node:path';
import { readInbox } from '../../actions/inbox.ts';
import { notesFile } from '../../actions/kinds/memory-note.ts';
import { expiryOf, waitingActions } from '../../actions/pending.ts';
import { wallMinute } from '../../store/clock.ts';
import { count } from '../../store/format.ts';
import { allActions } from '../../store/ledgers/action-queries.ts';
import { type Action, limitText, type MemoryMerge, type Passage, stateText } from '../../store/ledgers/actions.ts';
import type { Part } from '../../store/markdown.ts';
import type { Store } from '../../store/store.ts';
import { present } from '../output.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../program.ts';
import { toTerminal } from '../terminal.ts';
import { actionJson, actionLine } from '../wording.ts';

/** Every line that goes is shown in full. `mergeOf` lets in none that a terminal would cut or hide. */
function effectOfMerge(store: Store, { target, remove }: MemoryMerge): string[] {
  const marked = (mark: string, { text }: Passage): string[] =>
    text
      .trim()
      .split(/\r\n?|\n/)
      .map((line) => `${mark} ${line}`);
  return [
    `Change: remove the lines marked - from ${path.join(store.memory, target)}; those marked = stay`,
    ...remove.flatMap(({ keep, ...gone }) => [
      `${target}:${gone.line} goes, for ${keep.file}:${keep.line}`,
      ...marked('-', gone),
      ...marked('=', keep),
    ]),
  ];
}

/** Exactly what approving would do. */
function effectOf(store: Store, action: Action): string[] {
  if (action.kind === 'memory') {
    return [`Change: add this to ${notesFile(store)}`, ...action.content.split('\n').map((line) => `| ${line}`)];
  }
  if (action.kind === 'memory_merge') return effectOfMerge(store, action);
  if (action.kind !== 'cron_edit') return [`Entry: ${action.entry}`];
  const where = action.host ? `in OpenClaw (job ${action.jobId})` : 'as an override; the config file is not touched';
  return [`Change: set ${action.field} from ${limitText(action.old)} to ${action.new} ${where}`];
}

export function pendingPart(store: Store, action: Action): Part {
  const time = (at: number): string => wallMinute(at, store.config.timezone);
  const lines = [
    ...effectOf(store, action),
    action.reason && `Reason: ${action.reason}`,
    action.evidence && `Evidence: ${action.evidence}`,
    `Waits because: ${action.intent ? 'applying it was begun and is not confirmed yet' : action.why}`,
    `From ${action.source}, ${time(Date.parse(action.proposedAt))}. Expires ${time(expiryOf(store, action))}.`,
  ];
  return { title: actionLine(action), items: lines.flatMap((line) => (line ? [[line]] : [])) };
}

export const proposals: Definition = (command, context) => {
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
    present(options, { [key]: actions.map((action) => actionJson(action, action.state)), undecided }, () => {
      const rows = actions.map((action) => [
        wallMinute(Date.parse(action.ts), store.config.timezone),
        stateText(action.state),
        actionLine(action),
      ]);
      const parts: Part[] = options.all
        ? [actions.length > 0 ? { table: { header: ['When', 'State', 'Action'], rows } } : { text: 'No actions yet.' }]
        : [
            ...actions.map((action) => pendingPart(store, action)),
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
      return toTerminal(parts, context.env);
    });
  });
};
