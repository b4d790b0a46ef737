import fs from 'node:fs';
import { iso, type Span } from '../../base/clock.ts';
import { readBytes, replaceFile } from '../../base/files.ts';
import { isRecord, tryJson } from '../../base/text.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';

type StaleClass = 'shipped_but_listed' | 'dated_headers' | 'dead_pointers' | 'ambient_size' | 'semantic_claims';

/** A message names dates and not ages, so that it stays the same from one night to the next. */
export type StaleLine = { class: StaleClass; file: string; line: number; message: string };

export const staleLineText = ({ file, line, class: kind, message }: StaleLine): string =>
  `${file}:${line}: ${kind}: ${message}`;

const MOST_KEPT = 100;

/** What the last audit of the workspace's own instructions found, for self-improve. */
const fileOf = (workspace: Workspace): string => statePath(workspace, 'stale.json');

export function recordFindings(workspace: Workspace, findings: readonly StaleLine[]): void {
  if (workspace.dryRun) return;
  const record = { at: iso(workspace.now()), findings: findings.slice(0, MOST_KEPT).map(staleLineText) };
  if (findings.length === 0) fs.rmSync(fileOf(workspace), { force: true });
  else replaceFile(fileOf(workspace), `${JSON.stringify(record, null, 2)}\n`);
}

/** One line for each finding. An audit from before the span may itself be stale, and gives none. */
export function findingsDuring(workspace: Workspace, { start, end }: Span): string[] {
  const record = tryJson(readBytes(fileOf(workspace))?.toString() ?? '');
  if (!isRecord(record) || typeof record.at !== 'string' || !Array.isArray(record.findings)) return [];
  const at = Date.parse(record.at);
  return at >= start && at < end ? record.findings.filter((each) => typeof each === 'string') : [];
}
