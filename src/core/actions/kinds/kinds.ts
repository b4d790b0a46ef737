// The table of the kinds of action. All that differs between them is in each one's file.

import type { Workspace } from '../../../config/workspace.ts';
import { memoryMergeKind } from '../../../features/memory/notes/memory-merge.ts';
import { memoryNoteKind } from '../../../features/memory/notes/memory-note.ts';
import { spawnKind } from '../../../features/spawn/action.ts';
import type { ApplyContext } from '../apply-context.ts';
import type { ActionKind, Change, Proposal } from '../ledger.ts';
import { commandKind } from './command.ts';
import { delegatedKind } from './delegated.ts';
import { fileEditKind } from './file-edit.ts';
import type { Handler } from './handler.ts';
import type { Kind } from './kind.ts';
import { limitEditKind } from './limit-edit.ts';
import { notifyKind } from './notify.ts';

const TABLE: Record<ActionKind, Kind<Change>> = {
  cron_edit: limitEditKind,
  memory: memoryNoteKind,
  memory_merge: memoryMergeKind,
  command: commandKind,
  file_edit: fileEditKind,
  notify: notifyKind,
  spawn: spawnKind,
  automation: delegatedKind('automation'),
  note: delegatedKind('note'),
  calendar_event: delegatedKind('calendar_event'),
};

export const KINDS = Object.keys(TABLE) as ActionKind[];

export const kindNamed = (name: ActionKind): Kind<Change> => TABLE[name];

/** An entry that makes no sense has none. */
export const handlerFor = ({ kind }: Change): Handler<Change> | undefined =>
  kind === 'invalid' ? undefined : TABLE[kind].handler;

/** The proposal with its target pinned down, if its kind has one that could move. */
export const bound = (context: ApplyContext, proposal: Proposal): Proposal =>
  handlerFor(proposal)?.bind?.(context, proposal) ?? proposal;

export function isUndoable({ config }: Workspace, { kind }: Pick<Change, 'kind'>): boolean {
  return kind !== 'invalid' && TABLE[kind].handler.undo !== undefined && !TABLE[kind].lacksUndo?.(config);
}

/** Of the targets that the operator has written, the one that fits an action's most closely. */
export function namedTarget(
  workspace: Workspace,
  kind: ActionKind,
  target: string,
  written: readonly string[],
): string | undefined {
  const fit = (name: string): number => TABLE[kind].fit?.(workspace, name, target) ?? Number(name === target);
  return written.filter((name) => fit(name) > 0).sort((a, b) => fit(b) - fit(a))[0];
}
