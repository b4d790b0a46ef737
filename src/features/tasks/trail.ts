// Reading a task's trail, and adding to it.
import { refusal, usageError } from '../../base/errors.ts';
import { sha256 } from '../../base/text.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Authorship } from '../../kit/operation.ts';
import type { Line } from '../../ledger/lines.ts';
import {
  type Artifact,
  isClosed,
  type Task,
  type TaskChange,
  type TaskEvent,
  type TaskState,
  taskLedger,
} from './ledger.ts';
import { lastLineOfTask, linesOfTask, taskById } from './queries.ts';

/** A trail has to fit in a proof. The few lines that a task needs in order to end are still let through. */
const LONGEST_TRAIL = 5000;

export type Trail = Line<TaskEvent>[];

/** The hash that the ledger's next line holds as its `prev`. We wrote the line as JSON, so this gives its bytes. */
export const hashOf = (line: Line<TaskEvent>): string => sha256(JSON.stringify(line));

export function findTask(store: Store, id: string): Task {
  const task = taskById(store, id);
  if (task) return task;
  throw usageError(`No task has the id "${id}". task_list or "loopkeeper task list --all" shows them.`);
}

export function findOpenTask(store: Store, id: string): Task {
  const task = findTask(store, id);
  if (!isClosed(task)) return task;
  const reflected = task.state === 'DONE' ? ' Its reflection came before DONE, and is on its trail.' : '';
  throw refusal(`${task.id} is ${task.state}, so nothing can be added to it.${reflected} For more, start a new task.`);
}

/** Adds a line and gives it. Call this under the write lock, with the state and round that hold after the line. */
export function recordStep(
  store: Store,
  { id, state, round }: Pick<Task, 'id' | 'state' | 'round'>,
  change: TaskChange,
  by: Authorship,
): Line<TaskEvent> {
  const leadsOn = change.type === 'task.moved' || change.type === 'task.signed_off';
  const last = lastLineOfTask(store, id);
  if (last && last.lines >= LONGEST_TRAIL && !leadsOn && !isFirstReflection(store, id, round, change))
    throw refusal(`${id} has ${LONGEST_TRAIL} lines, which is the most. Finish or cancel it, and go on in a new task.`);
  // The type and the task come first, for whoever greps.
  store.append(taskLedger, Object.assign({ type: change.type, task: id, state, round }, change, by));
  return lastLineOfTask(store, id)?.line as Line<TaskEvent>;
}

const isFirstReflection = (store: Store, id: string, round: number, change: TaskChange): boolean =>
  isReflection(change) && !hasReflection(linesOfTask(store, id), round);

const isReflection = (change: TaskChange): boolean => change.type === 'task.thought' && change.thought === 'reflection';

export const hasReflection = (trail: Trail, round: number): boolean =>
  trail.some((line) => line.round === round && isReflection(line));

/** The hash of the last thought's line, which through the chain covers every line before it. */
export function trailHashOf(trail: Trail): string | undefined {
  const last = trail.findLast(({ type }) => type === 'task.thought');
  return last && hashOf(last);
}

/** Of an artifact that was attached several times in one state, the latest. */
export function artifactsByState(trail: Trail): Partial<Record<TaskState, Artifact[]>> {
  const states = new Map<TaskState, Map<string, Artifact>>();
  for (const line of trail) {
    for (const artifact of (line.type === 'task.updated' && line.artifacts) || []) {
      states.set(line.state, (states.get(line.state) ?? new Map()).set(artifact.file ?? artifact.name, artifact));
    }
  }
  return Object.fromEntries([...states].map(([state, artifacts]) => [state, [...artifacts.values()]]));
}
