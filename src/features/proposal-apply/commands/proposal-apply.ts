import { count } from '../../../base/format.ts';
import type { Part } from '../../../base/markdown.ts';
import { type ActionState, stateOf } from '../../../core/actions/ledger.ts';
import { actionJson, actionLine } from '../../../core/actions/wording.ts';
import { loopCommand } from '../../../kit/cli/loop-command.ts';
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

const listed = ({ events }: Applied, states: ActionState[]) =>
  events.filter((event) => states.includes(stateOf(event)));

export const proposalApplyCommand = loopCommand<Applied>({
  description: 'apply the proposals that are within bounds, and keep or roll back earlier changes',
  work: (store) => proposalApply(store),
  json(result = NOTHING) {
    const lists = Object.entries(LISTS).map(([key, { states }]) => [
      key,
      listed(result, states).map((event) => actionJson(event, stateOf(event))),
    ]);
    return { ...Object.fromEntries(lists), problems: result.problems, faults: result.faults };
  },
  text(store, result) {
    const parts: Part[] = Object.values(LISTS)
      .map(({ title, states }) => ({
        title,
        items: listed(result, states).map((event) => [actionLine(store, event), event.why]),
      }))
      .filter(({ items }) => items.length > 0);
    return toTerminal([...parts, ...closing(result, parts.length > 0, store.dryRun)], store.env);
  },
  warnings(result, { quiet }, store) {
    const { problems, faults, open } = result;
    const setbacks = quiet ? listed(result, ['rolled_back', 'ineffective', 'failed']) : [];
    const lines = [...problems, ...faults, ...setbacks.map((event) => `${actionLine(store, event)}: ${event.why}.`)];
    if (faults.length > 0 && open > 0)
      lines.push(`${count(open, 'proposal stays', 'proposals stay')} open for the next run.`);
    return lines;
  },
});

function closing({ waiting }: Applied, didAnything: boolean, dryRun = false): Part[] {
  const text = [
    !didAnything && 'Nothing to do.',
    waiting > 0 && `${count(waiting, 'action waits', 'actions wait')} for you: loopkeeper review`,
    dryRun && didAnything && '(This was a dry run, so nothing was changed.)',
  ].filter(Boolean);
  return text.length > 0 ? [{ text: text.join(' ') }] : [];
}
