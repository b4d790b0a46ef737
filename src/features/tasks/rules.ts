// Which moves a task may make: pure functions of the task, its trail and its dependencies.
import { some } from '../../base/format.ts';
import { isClosed, PIPELINE, type Task, type TaskState } from './ledger.ts';

/** How often VERIFY may send a task back to GATHER. */
export const MOST_RETURNS = 3;

/** `stale` was given for a plan that has changed since, or in an earlier round. */
export type SignOff = 'not-needed' | 'missing' | 'stale' | 'given';

type MoveFacts = {
  task: Task;
  /** The dependencies that are not DONE. */
  unfinished: readonly Pick<Task, 'id' | 'state'>[];
  /** In this round: one from before a return to GATHER was about work that did not hold. */
  hasReflection: boolean;
  signOff: SignOff;
  /** Describes the kill switch, if it is on. */
  pause?: string;
};

export const isReturn = (from: TaskState, to: TaskState): boolean => from === 'VERIFY' && to === 'GATHER';

export function nextStates({ state, round }: Pick<Task, 'state' | 'round'>): TaskState[] {
  if (isClosed({ state })) return [];
  const forward = PIPELINE.filter((_, i) => PIPELINE[i - 1] === state);
  return [...forward, ...(state === 'VERIFY' && round <= MOST_RETURNS ? (['GATHER'] as const) : []), 'CANCELLED'];
}

/** Why an open task may not go to `to`, with what to do about it. */
export function objectionTo(to: TaskState, facts: MoveFacts, reason?: string): string | undefined {
  const { task, unfinished, hasReflection, signOff, pause } = facts;
  const { id, state } = task;
  const allowed = nextStates(task);
  if (!allowed.includes(to)) {
    if (isReturn(state, to))
      return `it has gone back to GATHER ${MOST_RETURNS} times, which is the most. Finish it, or cancel it and start a new task.`;
    return `it is ${to === state ? 'already ' : ''}in ${state}, which leads only to ${allowed.join(' or ')}.`;
  }
  if (to === 'CANCELLED') return reason ? undefined : 'cancelling needs a reason. Give one.';
  if ((to === 'APPLY' || to === 'DONE') && unfinished.length > 0) {
    const named = unfinished.map((other) => `${other.id} (${other.state})`);
    return `it depends on ${some(named, 5)}. Finish that first, or remove the dependency.`;
  }
  if (to === 'DONE' && !hasReflection) {
    return `this round has no reflection yet. Record one first, with thought_record and the thought_type "reflection", or: loopkeeper task thought ${id} reflection TEXT`;
  }
  if (to !== 'APPLY') return undefined;
  if (pause) return pause;
  if (signOff !== 'missing' && signOff !== 'stale') return undefined;
  const cause =
    signOff === 'stale' ? 'the sign-off was for an earlier plan or round' : "it needs the operator's sign-off";
  return `${cause}. Ask the operator to read the plan and run: loopkeeper task sign-off ${id}`;
}

/** The shortest chain of dependencies from one task to another, with both ends, if there is one. */
export function chainBetween(from: string, to: string, dependenciesOf: (id: string) => string[]): string[] | undefined {
  // A Map's loop also visits what is added during it.
  const cameFrom = new Map<string, string | undefined>([[from, undefined]]);
  for (const id of cameFrom.keys()) {
    if (id === to) {
      const chain: string[] = [];
      for (let at: string | undefined = id; at !== undefined; at = cameFrom.get(at)) chain.push(at);
      return chain.reverse();
    }
    for (const next of dependenciesOf(id)) if (!cameFrom.has(next)) cameFrom.set(next, id);
  }
  return undefined;
}
