import { inline } from '../../base/markdown.ts';
import { thisDay } from '../../config/workspace.ts';
import { addToDailyMemory, dailyMemoryFile, dailyMemoryTags } from '../../core/workspace/daily-memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import { experimentLinesDuring } from './queries.ts';
import { stepName } from './wording.ts';

const NEWS = /^experiment\.(waiting|started|extended|promoted|retired|abandoned|undo_failed)$/;

/** Adds how each experiment that moved today now stands, unless that has been said. Gives the file if it did. */
export function summarise(store: Store): string | null {
  return store.transact(() => {
    const tags = dailyMemoryTags(store);
    const told = Math.max(0, ...tags.map((tag) => Number(/^experiments=(\d+)$/.exec(tag)?.[1] ?? 0)));
    const news = experimentLinesDuring(store, thisDay(store)).flatMap((line) =>
      'id' in line && line.seq > told && NEWS.test(line.type) ? [line] : [],
    );
    if (news.length === 0) return null;
    const latest = [...new Map(news.map((step) => [step.id, step])).values()];
    const line = latest.map((step) => `${step.id} ${stepName(step)} ("${inline(step.hypothesis)}")`).join('; ');
    addToDailyMemory(store, [`experiments=${news.at(-1)?.seq}`], `Experiments: ${line}.`);
    return store.dryRun ? null : dailyMemoryFile(store);
  });
}
