import { propose } from '../../actions/propose.ts';
import { IN_FORCE } from '../../store/ledgers/action-queries.ts';
import { type ActionState, stateText } from '../../store/ledgers/actions.ts';
import { commandOf } from '../operation-command.ts';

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
