import type { Line } from '../ledger.ts';
import type { Parameter, Queries } from '../ledger-index.ts';
import type { Task, TaskEvent, TaskState } from './tasks.ts';

function select(index: Queries, where: string, ...parameters: Parameter[]): Task[] {
  return index
    .all<{ task: string }>(`SELECT task FROM tasks WHERE ${where} ORDER BY rowid`, ...parameters)
    .map(({ task }) => JSON.parse(task));
}

/** Oldest first. */
export const allTasks = (index: Queries): Task[] => select(index, 'true');

export const tasksIn = (index: Queries, states: readonly TaskState[]): Task[] =>
  select(index, 'state IN (SELECT value FROM json_each(?))', JSON.stringify(states));

/** In any case of its letters. */
export const taskById = (index: Queries, id: string): Task | undefined => select(index, 'id = ?', id)[0];

export const taskCount = (index: Queries): number =>
  index.get<{ n: number }>('SELECT count(*) AS n FROM tasks')?.n ?? 0;

/** A task's trail, oldest first. */
export function linesOfTask(index: Queries, id: string): Line<TaskEvent>[] {
  return index
    .all<{ line: string }>('SELECT line FROM task_lines WHERE task = ? ORDER BY seq', id)
    .map(({ line }) => JSON.parse(line));
}
