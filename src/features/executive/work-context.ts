// The operator's list of work for the executive, which is a file that they may also have open in an editor.
import fs from 'node:fs';
import { refusal } from '../../base/errors.ts';
import { readBytes, readText, replaceFile } from '../../base/files.ts';
import { printable } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import { requireOperator } from '../../core/actions/require-operator.ts';
import { requireMemory } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import { requireVersion, stale, versionOf } from '../../kit/api/named.ts';
import { noteFile } from './observe.ts';

export const LONGEST_WORK_CONTEXT = 200_000;

type WorkContext = { file: string; content: string; version: string };

function read(file: string): string | undefined {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (stats && (!stats.isFile() || stats.size > 4 * LONGEST_WORK_CONTEXT))
    throw refusal(`${file} is ${stats.isFile() ? 'too large' : 'not a file, so it is not one'} to edit here.`);
  return readText(file);
}

export function readWorkContext(workspace: Workspace): WorkContext {
  const file = noteFile(workspace, 'workContext');
  const content = read(file);
  return { file, content: content ?? '', version: versionOf(content) };
}

/** The file keeps its line ends. */
export function saveWorkContext(store: Store, given: string, version: string): WorkContext {
  requireOperator(store);
  requireMemory(store);
  const [file, content] = [noteFile(store, 'workContext'), printable(given).replace(/^\ufeff+/, '')];
  store.transact(() => {
    const before = read(file);
    requireVersion(file, before, version);
    if (store.dryRun) return;
    const text = readBytes(file)?.includes('\r\n') ? content.replaceAll('\n', '\r\n') : content;
    if (!replaceFile(file, text, { onlyIf: () => read(file) === before })) throw stale(file);
  });
  return { file, content, version: versionOf(content) };
}
