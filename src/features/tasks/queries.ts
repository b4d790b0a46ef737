import type { Line } from '../../ledger/lines.ts';
import { jsonRows, numberFrom, type Parameter, type Queries } from '../../ledger/tables.ts';
import type { Task, TaskEvent, TaskState } from './ledger.ts';

function select(index: Queries, where: string, ...parameters: Parameter[]): Task[] {
  return jsonRows(index, `SELECT task FROM tasks WHERE ${where} ORDER BY rowid`, ...parameters);
}

/** Oldest first. */
export const allTasks = (index: Queries): Task[] => select(index, 'true');

export const tasksIn = (index: Queries, states: readonly TaskState[]): Task[] =>
  select(index, 'state IN (SELECT value FROM json_each(?))', JSON.stringify(states));

/** In any case of its letters. */
export const taskById = (index: Queries, id: string): Task | undefined => select(index, 'id = ?', id)[0];

export const taskCount = (index: Queries): number => numberFrom(index, 'SELECT count(*) FROM tasks') ?? 0;

/** A task's trail, oldest first. */
export function linesOfTask(index: Queries, id: string): Line<TaskEvent>[] {
  return jsonRows(index, 'SELECT line FROM task_lines WHERE task = ? ORDER BY seq', id);
}

/** The end of a task's trail, and how long that is. */
export function lastLineOfTask(index: Queries, id: string): { line: Line<TaskEvent>; lines: number } | undefined {
  const sql = `SELECT line, (SELECT count(*) FROM task_lines WHERE task = ?) AS lines
               FROM task_lines WHERE task = ? ORDER BY seq DESC LIMIT 1`;
  const row = index.get<{ line: string; lines: number }>(sql, id, id);
  return row && { line: JSON.parse(row.line), lines: row.lines };
}

export const lastTaskSeq = (index: Queries): number => numberFrom(index, 'SELECT max(seq) FROM task_lines') ?? 0;
