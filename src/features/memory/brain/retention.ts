import { DAY } from '../../../base/clock.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { today } from '../../../core/workspace/memory.ts';
import type { PageKind } from './brain.ts';
import { withBrain } from './open.ts';

/** Notes without a date and documents stay for as long as their files do. */
const KEPT_DAYS: Partial<Record<PageKind, number>> = { memory: 365, events: 365, chat: 180 };

/** gbrain takes seconds over each page, so progress is recorded along the way. */
const BATCH = 25;

export const digestName = (date: string): string => `dream-digest-${date}.md`;
export const healthName = (date: string): string => `feedback_brain_health_${date}.md`;

/** The date of a digest or a health file, by its name within the memory folder. */
export function isOwnDigest(fileName: string): { date: string } | undefined {
  const [date] = /\d{4}-\d\d-\d\d/.exec(fileName) ?? [];
  return date && [digestName(date), healthName(date)].includes(fileName) ? { date } : undefined;
}

/** Takes expired pages out of the brain. Their files stay, and are taken in again only if their text changes. */
export function pruneBrain(workspace: Workspace, signal?: AbortSignal): Promise<{ pages: string[] }> {
  const midnight = Date.parse(today(workspace));
  return withBrain(workspace, { signal }, async (brain, catalog) => {
    const pages = catalog
      .entries()
      .filter(({ state }) => state === 'held')
      .filter(({ kind, date }) => (midnight - Date.parse(date)) / DAY > (KEPT_DAYS[kind] ?? Infinity))
      .map(({ name }) => name)
      .sort();
    for (let i = 0; i < pages.length; i += BATCH) {
      const batch = pages.slice(i, i + BATCH);
      await brain.remove(batch);
      catalog.markPruned(batch);
    }
    return { pages };
  });
}
