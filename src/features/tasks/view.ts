// A task as the operator and agents see it.

import type { Store } from '../../core/workspace/store.ts';
import { planHashOf, signOffOf } from './artifacts.ts';
import { type Artifact, isClosed, type Task, type TaskEvent, type TaskState } from './ledger.ts';
import { linesOfTask, taskById } from './queries.ts';
import { nextStates, type SignOff } from './rules.ts';
import { artifactsByState, findTask, hashOf, type Trail, trailHashOf } from './trail.ts';

export type TaskView = Task & {
  next: TaskState[];
  /** The dependencies that are not DONE. */
  waitingFor: string[];
  artifacts: Partial<Record<TaskState, Artifact[]>>;
  /** These two are there in PLAN, where they matter. */
  signOff?: SignOff;
  planHash?: string;
  trailHash?: string;
};

export type TrailEntry = TaskEvent & { seq: number; ts: string; hash: string };

export const unfinishedDependencies = (store: Store, { dependsOn }: Task): Task[] =>
  dependsOn.flatMap((id) => taskById(store, id) ?? []).filter(({ state }) => state !== 'DONE');

export function taskView(store: Store, id: string): TaskView {
  const task = findTask(store, id);
  const trail = linesOfTask(store, task.id);
  const planHash = task.state === 'PLAN' ? planHashOf(task, trail) : undefined;
  return {
    ...task,
    next: nextStates(task),
    waitingFor: isClosed(task) ? [] : unfinishedDependencies(store, task).map((other) => other.id),
    artifacts: artifactsByState(trail),
    signOff: planHash === undefined ? undefined : signOffOf(task, trail, planHash),
    planHash,
    trailHash: trailHashOf(trail),
  };
}

/** A task in a list, without its long parts. */
export type TaskBrief = Omit<TaskView, 'description' | 'plan' | 'artifacts'>;

export function briefOf(store: Store, id: string): TaskBrief {
  const { description: _description, plan: _plan, artifacts: _artifacts, ...brief } = taskView(store, id);
  return brief;
}

export function entryOf(line: Trail[number]): TrailEntry {
  const { v: _v, prev: _prev, ...entry } = line;
  return { ...entry, hash: hashOf(line) };
}
