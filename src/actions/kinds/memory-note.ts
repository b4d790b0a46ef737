// `memory`: a short note, added to one file that a job can put in its prompt.

import fs from 'node:fs';
import path from 'node:path';
import { today } from '../../store/daily-memory.ts';
import { refusal } from '../../store/errors.ts';
import { actionsOn } from '../../store/ledgers/action-queries.ts';
import { type MemoryNote, type Proposal, subjectOf } from '../../store/ledgers/actions.ts';
import { inline, quoted } from '../../store/markdown.ts';
import { requireMemory } from '../../store/memory-folder.ts';
import { appendShared, findSections, readShared, removeRanges, section, splitLines } from '../../store/shared-file.ts';
import type { Workspace } from '../../store/workspace.ts';
import { sameChange } from '../proposal.ts';
import type { Handler } from './handler.ts';
import { isRisky } from './risky-text.ts';
import { turnedDown } from './turned-down.ts';

/** The note's name is never part of a path, so no name can lead out of the memory folder. */
export const notesFile = ({ memory }: Workspace): string => path.join(memory, 'applied-notes.md');

const isLink = (file: string): boolean => fs.lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;

function sectionOf(workspace: Workspace, { id }: Proposal) {
  return findSections(splitLines(readShared(notesFile(workspace)))).find(({ tags }) => tags.includes(id));
}

export const memoryNote: Handler<MemoryNote> = {
  bind: (_scene, note) => note,

  check({ store }, note) {
    if (isLink(notesFile(store))) {
      return { verdict: 'stale', why: `${notesFile(store)} is a symbolic link, which could lead out of the folder` };
    }
    const twin = actionsOn(store, subjectOf(note)).find(
      (other) => other.state === 'applied' && sameChange(other, note),
    );
    if (twin) return { verdict: 'stale', why: `the same note was already applied as ${twin.id}` };
    return (
      turnedDown(store, note) ?? {
        verdict: 'sound',
        trait: isRisky(`${note.target}\n${note.content}`) ? 'risky' : undefined,
      }
    );
  },

  apply: ({ store }, note) => ({
    async outside() {
      requireMemory(store);

      const body = `## ${inline(note.target)} (${today(store)})\n\n${quoted(note.content)}`;
      store.transact(() => appendShared(notesFile(store), 'Notes', section(store.now(), [note.id], body)));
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
