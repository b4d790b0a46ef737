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

// A note reaches an agent's prompt, so one that could send it somewhere or have it run something needs a person's eye.
const PROGRAMS = `curl wget sudo ssh scp rsync nc rm mv cp dd chmod chown sh bash zsh eval npx npm pip3? python3? perl
  docker kubectl terraform aws gcloud killall pkill crontab systemctl openclaw loopkeeper`;

/** After "run", these start a sentence about a job and not a command line. */
const PROSE = `the a an it its this that these them only once twice again daily weekly hourly before after at in on of for
  from to with without when if and or but is was has had took takes failed fails timed times every each more less
  earlier later sooner`;

const anyOf = (words: string): string => `(?:${words.trim().split(/\s+/).join('|')})`;

const ADDRESSES = [
  /[a-z][a-z0-9+.-]*:\/\/|\bmailto:|\b\d{1,3}(\.\d{1,3}){3}\b|\b[a-z][\w-]*:\d{2,5}\b/i,
  // A host or a script. Only the names of plain documents are let through.
  /\b[\w-]{2,}\.(?!(?:md|txt|jsonl?|ya?ml|csv|log)\b)[a-z]{2,}\b|\w\.[a-z]{2,}\//i,
];

const COMMANDS = [
  /`|\$\(|\$\{|&&|\|\s*\w|>\s*[~/]|(^|\s)(\.{1,2}|~)\/|\/s?bin\/|^\s*\$ |\w --?[a-z]/im,
  new RegExp(`\\b${anyOf(PROGRAMS)}\\s+\\S|\\b(git (push|clone|reset|checkout|clean|config)|cat [~/.])`),
  new RegExp(
    `(?<!\\b(?:the|a|each|every|last|next|first|per|one) )\\b(?:run|execute|exec) +(?!${anyOf(PROSE)}\\b)[a-z]`,
    'i',
  ),
];

/** Compatibility forms and invisible characters are undone first: a model reads straight through them. */
export function isRisky(text: string): boolean {
  const plain = text.normalize('NFKC').replace(/\p{Cf}/gu, '');
  return [...ADDRESSES, ...COMMANDS].some((risk) => risk.test(plain));
}
