// The operator's list of work for the executive, which is a file that they may also have open in an editor.
import fs from 'node:fs';
import { requireOperator } from '../../actions/require-operator.ts';
import { noteFile } from '../../loops/exec-loop/observe.ts';
import { refusal } from '../../store/errors.ts';
import { readBytes, readText, replaceFile } from '../../store/files.ts';
import { requireMemory } from '../../store/memory-folder.ts';
import type { Store } from '../../store/store.ts';
import { printable } from '../../store/text.ts';
import type { Workspace } from '../../store/workspace.ts';
import { requireVersion, stale, versionOf } from './versions.ts';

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
