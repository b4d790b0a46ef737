// The operations on tasks, for `loopkeeper task` and `loopkeeper mcp` alike.
import { dayOf, iso, readTime } from '../../base/clock.ts';
import { usageError } from '../../base/errors.ts';
import type { Store } from '../../core/workspace/store.ts';
import * as is from '../../kit/fields.ts';
import { about, maybe } from '../../kit/fields.ts';
import { authorship, operation } from '../../kit/operation.ts';
import { readArtifact } from './artifacts.ts';
import { createTask, MOST_DEPENDENCIES, moveTask, recordThought, setDependencies, updateTask } from './changes.ts';
import { isClosed, TASK_STATES, THOUGHT_TYPES } from './ledger.ts';
import { linesOfTask, tasksIn } from './queries.ts';
import { MOST_RETURNS } from './rules.ts';
import { currentRoot, finalize, type Sealed, sealClosed } from './sealing.ts';
import { briefOf, entryOf, type TaskView, taskView } from './view.ts';

const LONGEST_TEXT = 20_000;

export const task_id = about("the task's id", is.taskId());
export const author = maybe('who is doing this, for the record', is.line(100));

const details = {
  description: maybe('what is wanted, and how to tell that it is done', is.text(LONGEST_TEXT, 0)),
  assignee: maybe('who is to do it; empty for nobody', is.line(100, 0)),
  due: maybe('an ISO 8601 time, or a date for the end of that day; empty for none', is.line(40, 0)),
  needs_sign_off: maybe("hold it in PLAN for the operator's sign-off; this cannot be lifted", is.flag()),
};

function dueAtOf({ config: { timezone } }: Store, due: string): string {
  const at = readTime(due, timezone);
  if (at === undefined)
    throw usageError(`A due time is ISO 8601, as 2026-03-02 or 2026-03-02T17:00, and not "${due}".`);
  return iso(due.includes(':') ? at : dayOf(at, timezone).end - 1);
}

type Details = { description?: string; assignee?: string; due?: string; needs_sign_off?: boolean };

function fieldsOf(store: Store, { description, assignee, due, needs_sign_off }: Details) {
  return {
    description: description && store.redact(description),
    assignee: assignee === '' ? null : assignee && store.redact(assignee),
    dueAt: due === '' ? null : due && dueAtOf(store, due),
    needsSignOff: needs_sign_off || undefined,
  };
}

export const taskNew = operation({
  name: 'task_new',
  description: 'Create a task in INIT. It then goes through GATHER, ANALYZE, PLAN, APPLY and VERIFY to DONE.',
  writes: true,
  input: {
    title: about('what the task is, in a line', is.line(200)),
    task_id: maybe('an id of your own (default: T1, T2 and so on)', is.taskId()),
    ...details,
    depends_on: maybe('tasks that must be DONE before its APPLY', is.listOf(is.taskId(), MOST_DEPENDENCIES)),
    author,
  },
  run(store, input, caller) {
    const { task_id: id, title, depends_on: dependsOn } = input;
    if (id && store.redact(id) !== id) throw usageError('That id looks like a secret. Choose another.');
    const task = { id, title: store.redact(title), ...fieldsOf(store, input), dependsOn };
    return createTask(store, task, authorship(store, caller, input.author));
  },
});

export const taskTransition = operation({
  name: 'task_transition',
  description: `Move a task to its next state. None can be skipped, and VERIFY may return to GATHER ${MOST_RETURNS} times. DONE needs a reflection first, and CANCELLED a reason. Both seal the task.`,
  writes: true,
  input: {
    task_id,
    to: about('the state to enter', is.oneOf(TASK_STATES)),
    reason: maybe('why; needed for CANCELLED', is.text(2000)),
    author,
  },
  run(store, { task_id: id, to, reason, author: name }, caller): TaskView | (TaskView & Sealed) {
    const task = moveTask(store, id, to, authorship(store, caller, name), reason);
    return isClosed(task) ? { ...task, ...sealClosed(store) } : task;
  },
});

export const taskUpdate = operation({
  name: 'task_update',
  description: "Record progress and artifacts for a task's present state, write its plan, or change its details.",
  writes: true,
  input: {
    task_id,
    progress: maybe('how far the present state is, in percent', is.whole(0, 100)),
    artifacts: maybe(
      'files, which are hashed, or references such as a URL or git:COMMIT',
      is.listOf(is.line(1000), 20),
    ),
    plan: maybe('the steps that APPLY will take; only in PLAN', is.text(LONGEST_TEXT)),
    title: maybe('a new title', is.line(200)),
    ...details,
    author,
  },
  run(store, input, caller) {
    const { progress, artifacts, plan, title } = input;
    if (input.needs_sign_off === false && taskView(store, input.task_id).needsSignOff)
      throw usageError('The need for a sign-off cannot be lifted. Ask the operator for it.');
    const update = {
      progress,
      artifacts: artifacts?.map((name) => readArtifact(store, name)),
      plan: plan && store.redact(plan),
      title: title && store.redact(title),
      ...fieldsOf(store, input),
    };
    return updateTask(store, input.task_id, update, authorship(store, caller, input.author));
  },
});

export const taskDependsOn = operation({
  name: 'task_depends_on',
  description: 'Make a task wait for others: it enters APPLY and DONE only once they are DONE. A cycle is refused.',
  writes: true,
  input: {
    task_id,
    depends_on: about('the tasks that it waits for', is.listOf(is.taskId(), MOST_DEPENDENCIES)),
    remove: maybe('stop waiting for them instead', is.flag()),
    author,
  },
  run: (store, { task_id: id, depends_on, remove = false, author: name }, caller) =>
    setDependencies(store, id, depends_on, remove, authorship(store, caller, name)),
});

export const taskGet = operation({
  name: 'task_get',
  description: 'Show a task with its plan, artifacts, possible next states and trail.',
  writes: false,
  input: { task_id, limit: maybe('the most lines of the trail, from its end (default: 50)', is.whole(0, 10_000)) },
  run(store, { task_id: id, limit = 50 }) {
    const task = taskView(store, id);
    const lines = linesOfTask(store, task.id);
    const earlier = Math.max(0, lines.length - limit);
    return { ...task, trail: lines.slice(earlier).map(entryOf), earlier };
  },
});

export const taskList = operation({
  name: 'task_list',
  description: 'List the open tasks, newest first.',
  writes: false,
  input: {
    state: maybe('only those in this state', is.oneOf(TASK_STATES)),
    assignee: maybe('only those of this assignee', is.line(100)),
    all: maybe('include the DONE and CANCELLED', is.flag()),
    limit: maybe('the most to list (default: 50)', is.whole(1, 1000)),
  },
  run(store, { state, assignee, all, limit = 50 }) {
    const states = state ? [state] : TASK_STATES.filter((each) => all || !isClosed({ state: each }));
    const found = tasksIn(store, states).filter((task) => !assignee || task.assignee === assignee);
    const tasks = found
      .slice(-limit)
      .reverse()
      .map(({ id }) => briefOf(store, id));
    return { tasks, total: found.length };
  },
});

export const thoughtRecord = operation({
  name: 'thought_record',
  description: "Add a thought to an open task's trail, and get its hash. Record the reflection before DONE.",
  writes: true,
  input: {
    task_id,
    thought_type: about('what kind of thought it is', is.oneOf(THOUGHT_TYPES)),
    content: about('the thought', is.text(LONGEST_TEXT)),
    author,
  },
  run: (store, { task_id: id, thought_type, content, author: name }, caller) =>
    recordThought(store, id, thought_type, content, authorship(store, caller, name)),
});

export const merkleFinalize = operation({
  name: 'merkle_finalize',
  description:
    'Make sure that a DONE or CANCELLED task is sealed, and get the root and its proof. Saved alone as JSON, the proof can be checked anywhere with "loopkeeper verify FILE".',
  writes: true,
  input: {
    task_id,
    decision_trail_hash: maybe('refuse unless this is the hash of its last thought', is.hash()),
    root: maybe('refuse unless a checkpoint has signed this root', is.hash()),
  },
  run: (store, { task_id: id, decision_trail_hash: trailHash, root }) => finalize(store, id, { trailHash, root }),
});

export const merkleRoot = operation({
  name: 'merkle_root',
  description: 'Show the Merkle root over all sealed task lines, with the signed checkpoint that holds it.',
  writes: false,
  input: {},
  run: currentRoot,
});

/** Signing off is not among them: it is the operator's. */
export const TASK_OPERATIONS = [
  taskNew,
  taskTransition,
  taskUpdate,
  taskDependsOn,
  taskGet,
  taskList,
  thoughtRecord,
  merkleFinalize,
  merkleRoot,
];
