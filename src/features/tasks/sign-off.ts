// The operator's sign-off of a task's plan. No server offers this to an agent.

import { requireOperator } from '../../core/actions/require-operator.ts';
import { hash, maybe } from '../../kit/fields.ts';
import { authorship, operation } from '../../kit/operation.ts';
import { signOffPlan } from './changes.ts';
import { author, task_id } from './operations.ts';

export const taskSignOff = operation({
  name: 'task_sign_off',
  description: 'Let a task into APPLY with its plan as it is now. Only the operator can.',
  writes: true,
  input: {
    task_id,
    plan_hash: maybe('refuse unless the plan still has this hash, or one that starts so', hash(8)),
    author,
  },
  run(store, { task_id: id, plan_hash, author: name }, caller) {
    requireOperator(store);
    return signOffPlan(store, id, plan_hash, authorship(store, caller, name));
  },
});
