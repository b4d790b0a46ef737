// Which crontab line each imported job came from. It is noted before the config gains the job, so that whatever
// happens next, the job is never scheduled beside its own line.
import { replaceFile } from '../../../base/files.ts';
import { isRecord, sha256 } from '../../../base/text.ts';
import { statePath, type Workspace } from '../../../config/workspace.ts';
import { readRecord } from './record.ts';
import type { JobLine } from './syntax.ts';

export type Origins = {
  /** The fingerprint of its line, by job. */
  lines: Record<string, string>;
  /** The block came with an import, so undoing that import takes it away again. */
  addedBlock: boolean;
};

const originsFile = (workspace: Workspace): string => statePath(workspace, 'imported.json');

export const fingerprint = ({ schedule, command }: JobLine): string =>
  sha256(`${schedule} ${command.trimEnd()}`).slice(0, 16);

export function readOrigins(workspace: Workspace): Origins {
  const { lines, addedBlock } = readRecord(originsFile(workspace)) ?? {};
  return { lines: isRecord(lines) ? (lines as Origins['lines']) : {}, addedBlock: addedBlock === true };
}

export const writeOrigins = (workspace: Workspace, origins: Origins): void =>
  void replaceFile(originsFile(workspace), `${JSON.stringify(origins)}\n`);
