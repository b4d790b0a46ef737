import { type ActionState, stateText } from '../../../core/actions/ledger.ts';
import { IN_FORCE } from '../../../core/actions/queries.ts';
import { commandOf } from '../../../kit/cli/operation-command.ts';
import { propose } from '../propose.ts';

const fate = ({ id, state, why }: { id: string; state: ActionState; why: string }): string =>
  `${id} is ${stateText(state)}: ${why.replace(/\.$/, '')}.`;

export const proposeVerb = commandOf(propose, {
  summary: 'ask for a change, which the policy decides at once',
  positional: ['entry'],
  long: ['entry'],
  example: `loopkeeper task propose '{"kind": "memory", "name": "feed", "content": "Retry once.", "reason": "3 failures"}'`,
  show: (action) => [
    {
      items: [
        [
          fate(action),
          action.state === 'pending' && !action.byHand ? `"loopkeeper approve ${action.id}" applies it.` : '',
        ],
      ],
    },
  ],
  refused: (action) => (action.state === 'pending' || IN_FORCE.includes(action.state) ? undefined : fate(action)),
});
