// `memory`: a short note, added to one file that a job can put in its prompt.
import fs from 'node:fs';
import path from 'node:path';
import { wallMinute } from '../../store/clock.ts';
import { refusal } from '../../store/errors.ts';
import { actionsOn } from '../../store/ledgers/action-queries.ts';
import { type MemoryNote, type Proposal, subjectOf } from '../../store/ledgers/actions.ts';
import { inline, quoted } from '../../store/markdown.ts';
import { appendShared, findSections, readShared, removeRanges, section, splitLines } from '../../store/shared-file.ts';
import type { Workspace } from '../../store/workspace.ts';
import { sameChange } from '../proposal.ts';
import type { Handler } from './handler.ts';

/** The note's name is never part of a path, so no name can lead out of the memory folder. */
export const notesFile = ({ memory }: Workspace): string => path.join(memory, 'applied-notes.md');

const PROGRAMS =
  'curl|wget|sudo|ssh|scp|rsync|nc|rm|mv|cp|dd|chmod|chown|sh|bash|zsh|eval|npx|npm|pip3?|python3?|perl|docker|kubectl|crontab|systemctl|openclaw|loopkeeper';

/** A note reaches an agent's prompt, so one that could send it somewhere or have it run something is risky. */
const RISKS = [
  /[a-z][a-z0-9+.-]*:\/\/|\bwww\.|\bmailto:|\b\d{1,3}(\.\d{1,3}){3}\b/i,
  /\b[a-z0-9-]+\.(?:(?:com|net|org|io|dev|ai|app|co|xyz|example|sh|py)\b|[a-z]{2,}\/)/i,
  /`|\$\(|\$\{|&&|\|\s*\w|>\s*[~/]|(^|\s)(\.{1,2}|~)\/|\/s?bin\/|^\s*\$ |\w --?[a-z]/im,
  new RegExp(`\\b(${PROGRAMS})\\s+\\S|\\b(git (push|clone|reset|checkout|config)|cat [~/.])`),
];

/** Compatibility forms and invisible characters are undone first: a model reads straight through them. */
export const isRisky = (content: string): boolean =>
  RISKS.some((risk) => risk.test(content.normalize('NFKC').replace(/\p{Cf}/gu, '')));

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
    for (const earlier of actionsOn(store, subjectOf(note)).filter((other) => sameChange(other, note))) {
      if (earlier.state === 'applied' || earlier.state === 'applying') {
        return { verdict: 'stale', why: `the same note was already applied as ${earlier.id}` };
      }
      if (earlier.state === 'denied' || earlier.state === 'undone') {
        return { verdict: 'refuse', why: `the same note was ${earlier.state} as ${earlier.id}` };
      }
    }
    return { verdict: 'sound', trait: isRisky(note.content) || isRisky(note.target) ? 'risky' : undefined };
  },

  apply: ({ store }, note) => ({
    async outside() {
      const day = wallMinute(store.now(), store.config.timezone).slice(0, 10);
      const body = `## ${inline(note.target)} (${day})\n\n${quoted(note.content)}`;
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
