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

/** The end of a task's trail, and how long that is. */
export function lastLineOfTask(index: Queries, id: string): { line: Line<TaskEvent>; lines: number } | undefined {
  const sql = `SELECT line, (SELECT count(*) FROM task_lines WHERE task = ?) AS lines
               FROM task_lines WHERE task = ? ORDER BY seq DESC LIMIT 1`;
  const row = index.get<{ line: string; lines: number }>(sql, id, id);
  return row && { line: JSON.parse(row.line), lines: row.lines };
}

export const lastTaskSeq = (index: Queries): number =>
  index.get<{ seq: number | null }>('SELECT max(seq) AS seq FROM task_lines')?.seq ?? 0;
