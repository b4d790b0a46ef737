// `memory`: a short note, added to one file that a job can put in its prompt.

import fs from 'node:fs';
import path from 'node:path';
import { type Result, refusal } from '../../../base/errors.ts';
import { inline, quoted } from '../../../base/markdown.ts';
import {
  appendShared,
  findSections,
  markedSection,
  readShared,
  removeRanges,
  splitLines,
} from '../../../base/shared-file.ts';
import { oneLine, printable } from '../../../base/text.ts';
import { draftRules, trait } from '../../../config/keys/policy.ts';
import { section } from '../../../config/shape.ts';
import type { Workspace } from '../../../config/workspace.ts';
import {
  type Handler,
  type Kind,
  type ProposalEntry,
  shown,
  turnedDown,
  twinsOf,
} from '../../../core/actions/kinds/kind.ts';
import type { Proposal } from '../../../core/actions/ledger.ts';
import { requireMemory, today } from '../../../core/workspace/memory.ts';
import { isRisky } from './risky-text.ts';

type MemoryNote = { kind: 'memory'; target: string; content: string };

declare module '../../../core/actions/ledger.ts' {
  interface Changes {
    memory: MemoryNote;
  }
}

const LONGEST_NOTE = 2000;

/** The note's name is never part of a path, so no name can lead out of the memory folder. */
export const notesFile = ({ memory }: Workspace): string => path.join(memory, 'applied-notes.md');

const isLink = (file: string): boolean => fs.lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;

function sectionOf(workspace: Workspace, { id }: Proposal) {
  return findSections(splitLines(readShared(notesFile(workspace)))).find(({ tags }) => tags.includes(id));
}

function read(workspace: Workspace, { fields, target }: ProposalEntry): Result<MemoryNote> {
  const given = fields.content ?? fields.value;
  if (!/^[\p{L}\p{N}][\p{L}\p{N} ._-]{0,79}$/u.test(target) || target.includes('..')) {
    return { problem: `a note's name is up to 80 letters, digits, spaces, dots and dashes, not ${shown(target)}` };
  }
  if (typeof given !== 'string' || printable(given).trim() === '')
    return { problem: 'a note needs some text as its content' };
  if (given.length > LONGEST_NOTE)
    return { problem: `the note has ${given.length} characters, and the most is ${LONGEST_NOTE}` };
  return { value: { kind: 'memory', target, content: workspace.redact(printable(given).trim()) } };
}

const executable = ({ content }: MemoryNote): string => content;

const handler: Handler<MemoryNote> = {
  check({ store }, note) {
    if (isLink(notesFile(store))) {
      return { verdict: 'stale', why: `${notesFile(store)} is a symbolic link, which could lead out of the folder` };
    }
    const twin = twinsOf(store, note, executable).find(({ state }) => state === 'applied');
    if (twin) return { verdict: 'stale', why: `the same note was already applied as ${twin.id}` };
    return (
      turnedDown(store, note, executable) ?? {
        verdict: 'sound',
        trait: isRisky(`${note.target}\n${note.content}`) ? 'risky' : undefined,
      }
    );
  },

  apply: ({ store }, note) => ({
    async outside() {
      requireMemory(store);

      const body = `## ${inline(note.target)} (${today(store)})\n\n${quoted(note.content)}`;
      store.transact(() => appendShared(notesFile(store), 'Notes', markedSection(store.now(), [note.id], body)));
    },
  }),

  undo({ store }, note) {
    const file = notesFile(store);
    if (sectionOf(store, note)?.intact === false) {
      throw refusal(
        `The note has been edited since it was applied, so it is yours now. Remove it from ${file} by hand.`,
      );
    }
    return {
      async outside() {
        store.transact(() =>
          removeRanges(file, `${file}.bak`, (lines) =>
            findSections(lines).filter(({ tags, intact }) => intact && tags.includes(note.id)),
          ),
        );
      },
    };
  },

  verify: ({ store }, note) => (sectionOf(store, note) ? 'applied' : 'absent'),
};

export const memoryNoteKind: Kind<MemoryNote> = {
  example: '"name": NAME, "content": TEXT',
  usage: 'name and content: a lasting note for other agents.',
  read,
  describe: ({ content }) => `note: ${oneLine(content, 80)}`,
  lead: (workspace) => `Change: add this to ${notesFile(workspace)}`,
  executable,
  // A note reaches the prompts of jobs, and no pattern can tell advice from an attacker's instruction.
  policy: section('Notes added to memory.', {
    ...draftRules('adding a note to memory'),
    risky: trait('a note that holds a URL or a command', {
      because: 'the note holds a URL or a command',
      flag: '--risky',
      help: 'the memory note holds a URL or a command',
    }),
  }),
  handler,
};
