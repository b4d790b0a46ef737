// What one night hands to the next, and how it decides what is news.
import type { Anomaly } from '../memory/brain/brain.ts';
import type { PageNews } from './intake.ts';

/** What a day's files say, so that a second run that day adds to them and loses nothing. */
export type DayNews = { date: string; since: number; pages: PageNews[]; anomalies: string[] };

export type DreamCheckpoint = {
  /** The ledgers have been told of up to here. A night without news leaves it. */
  toldUntil: number;
  /** When the brain was last asked for the pages of other writers. */
  listedAt: number;
  /** The keys of the anomalies that stood. */
  known: string[];
  /** Whether the brain's doctor has ever answered. */
  examined: boolean;
  day?: DayNews;
};

/** The anomalies that have not been told of. One that went away and came back is new again. */
export function freshAnomalies(found: readonly Anomaly[], { known, examined }: DreamCheckpoint): Anomaly[] {
  const stood = new Set(known);
  return found.filter(({ key, mild }) => !stood.has(key) && (examined || !mild));
}

/** A page appears once. One that was new earlier in the day is still new. */
export function mergePages(later: readonly PageNews[], earlier: readonly PageNews[]): PageNews[] {
  const before = new Map(earlier.map((news) => [news.page, news]));
  const merged = later.map((news) => {
    const first = before.get(news.page);
    before.delete(news.page);
    if (news.change !== 'changed' || !first?.excerpt || first.excerpt === news.excerpt) return news;
    return { ...first, excerpt: [news.excerpt, first.excerpt].join(' / ') };
  });
  return [...merged, ...before.values()];
}
