// `file_edit`: a diff of one text file, pinned by the file's hash before and after.
import fs from 'node:fs';
import { fault, refusal } from '../../../base/errors.ts';
import { MB, replaceFile } from '../../../base/files.ts';
import { isInside } from '../../../base/paths.ts';
import { sha256 } from '../../../base/text.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { locate } from '../../../config/workspace.ts';
import type { FileEdit } from '../ledger.ts';
import { LARGEST_FILE, readEditable } from './editable.ts';
import { inexact } from './exact.ts';
import { formatOf } from './formats.ts';
import type { Handler } from './handler.ts';
import { type Kind, type ProposalEntry, shown } from './kind.ts';
import { carryOut, diffOf, openText, patched, replaced } from './patch.ts';
import { turnedDown } from './turned-down.ts';

const LONGEST_PATH = 1000;
const LONGEST_DIFF = 64_000;
const CONTEXT_LINES = 3;

const hashOf = (bytes: Buffer | null | undefined): string | null => (bytes ? sha256(bytes) : null);

function wanted(text: string, { oldText, newText, diff }: ProposalEntry['fields']): { text: string } | string {
  if (typeof diff === 'string' && (oldText ?? newText ?? null) === null) return patched(text, diff);
  if (typeof oldText === 'string' && typeof newText === 'string' && !diff) return replaced(text, oldText, newText);
  return 'it needs either "oldText" and "newText", or "diff"';
}

function read(workspace: Workspace, { fields }: ProposalEntry): FileEdit | string {
  const { path: given } = fields;
  if (typeof given !== 'string' || !/^[^\0\r\n\t]+$/.test(given) || given.length > LONGEST_PATH) {
    return `"path" must be a file, not ${shown(given)}`;
  }
  const target = locate(workspace, given);
  const before = inexact(workspace, 'the path', target, LONGEST_PATH) ?? readEditable(workspace, target);
  if (typeof before === 'string') return before;
  if (before === null && fields.oldText) return `there is no file ${target}`;
  const { text, close } = openText(before);
  const edited = wanted(text, fields);
  if (typeof edited === 'string') return edited;
  if (edited.text === text) return 'it would change nothing';
  const after = close(edited.text);
  if (after.length > LARGEST_FILE) return `it would make the file over ${LARGEST_FILE / MB} MB`;
  const format = formatOf(target);
  if (format && !format.isValid(edited.text) && (before === null || format.isValid(text)))
    return `the file would not be valid ${format.name}`;

  // A secret on a line nearby is no reason to refuse: the lines around the change can be left out.
  const flawIn = (diff: string) => inexact(workspace, 'the diff', diff, LONGEST_DIFF);
  const roomy = diffOf(target, text, edited.text, CONTEXT_LINES);
  const diff = roomy && flawIn(roomy) ? diffOf(target, text, edited.text, 0) : roomy;
  if (!diff) return 'it changes too many lines to review';
  const isExact =
    carryOut(before, diff, 'forward')?.equals(after) &&
    carryOut(after, diff, 'back')?.equals(before ?? Buffer.alloc(0));
  const flaw = flawIn(diff) ?? (isExact ? undefined : 'it could not be undone byte for byte');
  return flaw ?? { kind: 'file_edit', target, diff, before: hashOf(before), after: sha256(after) };
}

/** The file's bytes if they have this hash, or else why not. */
function bytesAt(workspace: Workspace, { target }: FileEdit, hash: string | null): Buffer | null | string {
  const bytes = readEditable(workspace, target);
  return typeof bytes === 'string' || hashOf(bytes) === hash ? bytes : `${target} has changed since`;
}

/** Others write without our locks, so the file is looked at once more just before the rename. */
function rewrite(workspace: Workspace, edit: FileEdit, direction: 'forward' | 'back'): void {
  const [from, to] = direction === 'forward' ? [edit.before, edit.after] : [edit.after, edit.before];
  const changed = fault(`${edit.target} changed at the last moment, so it was left as it is.`);
  const present = bytesAt(workspace, edit, from);
  if (typeof present === 'string') throw changed;
  if (to === null) {
    fs.rmSync(edit.target);
    return;
  }
  const next = carryOut(present, edit.diff, direction);
  if (!next || hashOf(next) !== to) throw fault(`The diff of ${edit.target} does not give the file that was approved.`);
  const mode = isInside(edit.target, locate(workspace, '.')) ? undefined : 'umask';
  if (!replaceFile(edit.target, next, { mode, onlyIf: () => typeof bytesAt(workspace, edit, from) !== 'string' }))
    throw changed;
}

const essence = ({ before, after }: FileEdit): string => `${before} ${after}`;

const handler: Handler<FileEdit> = {
  check({ store }, edit) {
    const present = bytesAt(store, edit, edit.before);
    if (typeof present === 'string') return { verdict: 'stale', why: present };
    return turnedDown(store, edit, essence) ?? { verdict: 'sound' };
  },

  apply: ({ store }, edit) => ({ outside: async () => store.transact(() => rewrite(store, edit, 'forward')) }),

  undo({ store }, edit) {
    const present = bytesAt(store, edit, edit.after);
    if (typeof present === 'string') {
      throw refusal(
        `${present}, and it stays as it is. Undo any later edit first, or go by the diff in "loopkeeper why ${edit.id}".`,
      );
    }
    return { outside: async () => store.transact(() => rewrite(store, edit, 'back')) };
  },

  verify({ store }, edit) {
    const is = (hash: string | null): boolean => typeof bytesAt(store, edit, hash) !== 'string';
    return is(edit.after) ? 'applied' : is(edit.before) ? 'absent' : 'altered';
  },
};

function describe({ diff, before }: FileEdit): string {
  const lines = diff.slice(diff.indexOf('\n@@')).split('\n');
  const marked = (mark: string): string => mark + lines.filter((line) => line.startsWith(mark)).length;
  return before === null ? `new file, ${marked('+')}` : `edit, ${marked('+')} ${marked('-')}`;
}

function validate(workspace: Workspace, edit: FileEdit): string {
  const [format, present] = [formatOf(edit.target), readEditable(workspace, edit.target)];
  const after = format && typeof present !== 'string' && carryOut(present, edit.diff, 'forward');
  if (!format || !after) return 'The diff applies.';
  const isValid = format.isValid(openText(after).text);
  return `The diff applies, and the file is ${isValid ? 'then valid' : 'neither before nor after it valid'} ${format.name}.`;
}

export const fileEditKind: Kind<FileEdit> = {
  read,
  validate,
  describe,
  executable: ({ diff }) => diff,
  essence,
  defaultMode: 'draft',
  fit(workspace, written, target) {
    const place = locate(workspace, written);
    return isInside(locate(workspace, target), place) ? place.length : 0;
  },
  handler,
};
