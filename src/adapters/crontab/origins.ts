// Which crontab line each imported job came from. It is noted before the config gains the job, so that whatever
// happens next, the job is never scheduled beside its own line.
import { replaceFile } from '../../store/files.ts';
import { sha256 } from '../../store/ledger.ts';
import { statePath, type Workspace } from '../../store/workspace.ts';
import { readRecord } from './record.ts';
import type { JobLine } from './syntax.ts';

/** A fingerprint of its line, by job. */
export type Origins = Record<string, string>;

const originsFile = (workspace: Workspace): string => statePath(workspace, 'imported.json');

export const fingerprint = ({ schedule, command }: JobLine): string =>
  sha256(`${schedule} ${command.trimEnd()}`).slice(0, 16);

export const readOrigins = (workspace: Workspace): Origins => (readRecord(originsFile(workspace)) ?? {}) as Origins;

export const writeOrigins = (workspace: Workspace, origins: Origins): void =>
  void replaceFile(originsFile(workspace), `${JSON.stringify(origins)}\n`);
