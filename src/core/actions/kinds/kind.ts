// What each kind of action has to say of itself, and what the kinds share in reading an entry.

import { isRecord, oneLine } from '../../../base/text.ts';
import type { Config, Mode } from '../../../config/schema.ts';
import type { Workspace } from '../../../config/workspace.ts';
import type { Change } from '../ledger.ts';
import type { Handler } from './handler.ts';

export const LONGEST_ENTRY = 4000;

/** What a proposer may say in support, besides the reason. */
export const REMARKS = ['evidence', 'effect', 'validation'] as const;

/** An entry's `fields` are as they came. Its `target` and its `whole` JSON have been redacted and cut to one line. */
export type ProposalEntry = { fields: Record<string, unknown>; target: string; whole: string };

export type Kind<C extends Change> = {
  /** The change that an entry asks for, or what is wrong with it. */
  read(workspace: Workspace, entry: ProposalEntry): C | string;
  /** What can be found out about a change without making it, in a sentence. */
  validate?(workspace: Workspace, change: C): string;
  /** In a few words, without its target. */
  describe(change: C): string;
  executable(change: C): string;
  /** Equal for two changes to one target that ask for the same thing. */
  essence(change: C): string;
  defaultMode: Mode;
  /** How closely a target in the config fits an action's: the higher the closer, 0 for not at all. Else equality. */
  fit?(workspace: Workspace, written: string, target: string): number;
  /** Why it waits for the operator whatever the policy says. */
  reserved?: string;
  /** Why not even approval can carry it out, or take it back, under this config. */
  unable?(config: Config): string | undefined;
  /** Why approval cannot carry out this one change, and how the operator can. */
  byHand?(workspace: Workspace, change: C): string | undefined;
  lacksUndo?(config: Config): boolean;
  handler: Handler<C>;
};

/** A value as a complaint about it shows it. */
export const shown = (value: unknown): string => oneLine(JSON.stringify(value) ?? 'missing', 60);

/** JSON that does not depend on the order of keys or on layout, so that a formatter cannot change an id. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, inner) =>
    isRecord(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}
