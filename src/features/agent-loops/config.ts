import type * as z from 'zod/mini';
import { runKeys } from '../../config/keys/job.ts';
import * as is from '../../config/values.ts';
import { named, settings } from '../../config/values.ts';

export const PROPOSABLE = ['command', 'file_edit', 'notify', 'memory', 'cron_edit', 'spawn'] as const;

/** What a model may see and ask for, and how far it may go: the same for an agent loop and for the executive. */
const conduct = {
  read: is.listOf(is.text),
  commands: named(is.argumentList),
  ledgers: is.flag,
  skills: is.listOf(is.text),
  connectors: named(settings({ about: is.text, names: is.listOf(is.text), command: is.argumentList })),
  actions: is.listOf(is.oneOf(...PROPOSABLE)),
  maxTurns: is.whole(2, 500),
  maxTokens: is.whole(1000),
  dailyUsd: is.dollars,
  briefingChars: is.whole(2000, 400_000),
  notesChars: is.whole(100, 20_000),
  notify: is.flag,
};

export const frontMatterSchema = settings({
  goal: is.text,
  criteria: is.listOf(is.text),
  attempts: is.whole(1),
  issue: is.issue,
  ...conduct,
  ...runKeys,
});

const executive = settings({
  workContext: is.text,
  identity: is.text,
  reflection: is.text,
  files: is.listOf(is.text),
  repo: is.text,
  cooldownHours: is.nonNegative,
  ...conduct,
});

export const agentKeys = { executive };

export type FrontMatter = z.output<typeof frontMatterSchema>;
export type Conduct = Pick<FrontMatter, keyof typeof conduct>;
