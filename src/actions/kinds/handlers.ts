import type { Change } from '../../store/ledgers/actions.ts';
import type { Handler } from './handler.ts';
import { limitEdit } from './limit-edit.ts';
import { memoryMerge } from './memory-merge.ts';
import { memoryNote } from './memory-note.ts';

/** The handler of a change's kind. A parked kind has none. */
export function handlerFor({ kind }: Change): Handler<Change> | undefined {
  if (kind === 'memory_merge') return memoryMerge;
  return kind === 'cron_edit' ? limitEdit : kind === 'memory' ? memoryNote : undefined;
}
