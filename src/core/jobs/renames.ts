// A job's new name. Its old lines stay as they were written, and the index files them under that name. Each ledger
// that knows the job has a line of its own for this, so a rebuild comes out the same in whichever order it reads them.
import type { Line } from '../../ledger/lines.ts';
import type { Queries, Tables } from '../../ledger/tables.ts';

export type JobRenamed = { type: 'job.renamed'; job: string; was: string };

type Projection<E extends { type: string }> = (tables: Tables, line: Line<E>) => void;

export function withRenames<E extends { type: string }>(
  project: Projection<E>,
  rename: (tables: Tables, line: JobRenamed) => void,
): Projection<E | JobRenamed> {
  return (tables, line) =>
    line.type === 'job.renamed' ? rename(tables, line as JobRenamed) : project(tables, line as Line<E>);
}

/** For tables with a `job` column. Where a table has one row a job and both names have one, the new name's stays. */
export function moveRows(tables: Tables, { job, was }: JobRenamed, names: readonly string[]): void {
  for (const table of names) {
    tables.run(`UPDATE OR IGNORE ${table} SET job = ? WHERE job = ?`, job, was);
    tables.run(`DELETE FROM ${table} WHERE job = ?`, was);
  }
}

/** Renames the job where a column of JSON has it at `path`, in the rows that meet `where`. */
export function renameInJson(
  tables: Tables,
  { job, was }: JobRenamed,
  [table, column, path]: [string, string, string],
  where = 'true',
): void {
  const sql = `UPDATE ${table} SET ${column} = json_set(${column}, '$.${path}', ?)`;
  tables.run(`${sql} WHERE ${where} AND ${column} ->> '$.${path}' = ?`, job, was);
}

/** The names that a job has had. */
export const formerNames = (index: Queries, job: string): string[] =>
  index.all<{ was: string }>('SELECT was FROM renames WHERE job = ?', job).map(({ was }) => was);
