// A blocked cycle's conversation, kept on disk so that no process has to wait for the answer.
import fs from 'node:fs';
import { replaceFile } from '../../../base/files.ts';
import { isRecord, tryJson } from '../../../base/text.ts';
import { statePath, type Workspace } from '../../../config/workspace.ts';
import type { Session, Transcript } from './session.ts';

type Parked = Transcript & { v: 1; model: string };

const fileOf = (workspace: Workspace, run: string): string => statePath(workspace, 'conversations', `${run}.json`);

export function park({ store, record, model, turns, evidence, counted, digests }: Session): void {
  const parked: Parked = { v: 1, model, turns, evidence, counted, digests };
  replaceFile(fileOf(store, record.run), JSON.stringify(parked), { mode: 0o600 });
}

/** Undefined when it is gone or damaged. One model does not take another's thinking, so that is then left out. */
export function parkedTranscript({ store, model }: Session, run: string): Transcript | undefined {
  const found = fs.existsSync(fileOf(store, run)) ? tryJson(fs.readFileSync(fileOf(store, run), 'utf8')) : undefined;
  if (!isRecord(found) || !Array.isArray(found.turns) || !Array.isArray(found.evidence)) return undefined;
  const { turns, evidence, counted, digests } = found as Parked;
  if (found.model === model) return { turns, evidence, counted, digests };
  return { evidence, digests, turns: turns.map((turn) => ({ ...turn, blocks: undefined })) };
}

export const unpark = (workspace: Workspace, run: string): void => fs.rmSync(fileOf(workspace, run), { force: true });
