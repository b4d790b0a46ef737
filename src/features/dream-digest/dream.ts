// One night: what is news since the last, and what it hands to the next.
import path from 'node:path';
import { DAY } from '../../base/clock.ts';
import { asProblem, fault } from '../../base/errors.ts';
import { replaceFile } from '../../base/files.ts';
import type { Part } from '../../base/markdown.ts';
import { oneLine } from '../../base/text.ts';
import { withActions } from '../../core/actions/kinds/kinds.ts';
import type { Skip } from '../../core/jobs/gate-rules.ts';
import { today } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import { asRun, type Work } from '../../kit/loop.ts';
import { type Anomaly, type Brain, EXCERPT_LENGTH } from '../memory/brain/brain.ts';
import type { PageCatalog } from '../memory/brain/catalog.ts';
import { withBrain } from '../memory/brain/open.ts';
import { digestName, healthName } from '../memory/brain/retention.ts';
import { activityBetween, type DayActivity } from './activity.ts';
import { type PageNews, takeIn } from './intake.ts';
import { brainHealthOf, type DayNews, dreamDigestText } from './report.ts';

/** What this run found. The day's files also hold what an earlier run that day did. */
export type Dream = Work &
  Omit<DayActivity, 'isNews'> & {
    brain: string;
    pages: PageNews[];
    anomalies: string[];
    statistics: Record<string, number>;
    digest?: { file: string; parts: Part[] };
    healthFile?: string;
  };

export function dreamDigest(store: Store, force = false): Promise<Dream | Skip> {
  const work = (signal?: AbortSignal): Promise<Dream> =>
    withBrain(store, { create: true, signal }, (brain, catalog) => dream(store, brain, catalog, signal));
  return asRun(store, 'dream-digest', work, force);
}

/** The first digest looks back a day, and so does one whose clock has gone back behind the last. */
function lastCheckpoint(catalog: PageCatalog, now: number): DreamCheckpoint {
  const start = { toldUntil: now - DAY, listedAt: now - DAY, day: undefined };
  const last = catalog.checkpoint() as DreamCheckpoint | undefined;
  return last && last.toldUntil <= now ? last : { known: [], examined: false, ...last, ...start };
}

/** Asks the brain for all that the digest can do without. What fails is a fault, and its answer is undefined. */
async function consult(brain: Brain, files: ReadonlyMap<string, string>, listedAt: number) {
  const faults: string[] = [];
  const attempt = <T>(step: Promise<T>): Promise<T | undefined> =>
    step.catch((error) => void faults.push(asProblem(error).message));
  const others = await attempt(brain.writtenByOthers(listedAt));
  await attempt(brain.consolidate());
  const statistics = (await attempt(brain.statistics())) ?? {};
  return { others, statistics, findings: await attempt(brain.examine(files)), faults };
}

async function dream(base: Store, brain: Brain, catalog: PageCatalog, signal?: AbortSignal): Promise<Dream> {
  const store = await withActions(base);
  const began = store.now();
  const date = today(store);
  const last = lastCheckpoint(catalog, began);
  const intake = await takeIn(store, brain, catalog, signal);
  const { others, statistics, findings, faults } = await consult(brain, intake.files, last.listedAt);
  if (signal?.aborted) throw fault('It was stopped before it wrote the digest.');

  const safe = (text: string, most?: number): string => oneLine(store.redact(text), most);
  const messages = (anomalies: readonly Anomaly[]): string[] => anomalies.map(({ message }) => safe(message));
  const theirs = (others ?? []).map(
    (hit): PageNews => ({ ...hit, change: 'changed', excerpt: safe(hit.excerpt, EXCERPT_LENGTH) }),
  );
  const pages = [...intake.news, ...theirs].map((news) => ({ ...news, page: safe(news.page) }));
  const found = [...intake.anomalies, ...(findings ?? [])];
  const anomalies = messages(freshAnomalies(found, last));

  // Under the lock, so that nothing is recorded with a time before `now` and yet unseen.
  const now = store.transact(store.now);
  const { isNews, ...activity } = activityBetween(store, last.toldUntil, now);
  const idle = !isNews && pages.length === 0 && anomalies.length === 0;
  const result: Dream = { ...activity, brain: brain.name, pages, anomalies, statistics, faults, idle };

  const earlier = last.day?.date === date ? last.day : undefined;
  const day: DayNews = {
    date,
    since: earlier?.since ?? last.toldUntil,
    pages: mergePages(pages, earlier?.pages ?? []),
    anomalies: [...new Set([...(earlier?.anomalies ?? []), ...anomalies])],
  };
  if (!idle) {
    const told = new Set(day.anomalies);
    const standing = messages(found).filter((message) => !told.has(message));
    const wholeDay = earlier ? activityBetween(store, day.since, now) : activity;
    const { parts, markdown } = dreamDigestText({ ...result, ...wholeDay, ...day, standing }, store.config.timezone);
    result.digest = { file: write(store, digestName(date), markdown), parts };
    if (anomalies.length > 0) result.healthFile = write(store, healthName(date), brainHealthOf(day));
  }

  // Last, so that after a crash the same news is found and written again.
  const keys = found.map(({ key }) => key);
  catalog.commit(intake.entries, intake.gone, {
    toldUntil: idle ? last.toldUntil : now,
    listedAt: others ? began : last.listedAt,
    known: findings ? keys : [...new Set([...keys, ...last.known])],
    examined: last.examined || findings !== undefined,
    day: idle ? earlier : day,
  } satisfies DreamCheckpoint);
  return result;
}

function write({ memory, dryRun }: Store, name: string, markdown: string): string {
  const file = path.join(memory, name);
  if (!dryRun) replaceFile(file, markdown);
  return file;
}

type DreamCheckpoint = {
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
function freshAnomalies(found: readonly Anomaly[], { known, examined }: DreamCheckpoint): Anomaly[] {
  const stood = new Set(known);
  return found.filter(({ key, mild }) => !stood.has(key) && (examined || !mild));
}

/** A page appears once. One that was new earlier in the day is still new. */
function mergePages(later: readonly PageNews[], earlier: readonly PageNews[]): PageNews[] {
  const before = new Map(earlier.map((news) => [news.page, news]));
  const merged = later.map((news) => {
    const first = before.get(news.page);
    before.delete(news.page);
    if (news.change !== 'changed' || !first?.excerpt || first.excerpt === news.excerpt) return news;
    return { ...first, excerpt: [news.excerpt, first.excerpt].join(' / ') };
  });
  return [...merged, ...before.values()];
}
