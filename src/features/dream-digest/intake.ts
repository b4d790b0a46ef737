// Bringing the brain up to date with the files.

import fs from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { codeOf, fault, Problem } from '../../base/errors.ts';
import { sha256 } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import { requireMemory } from '../../core/workspace/memory.ts';
import type { Anomaly, Brain, BrainPage } from '../memory/brain/brain.ts';
import type { CatalogPage, FullEntry, PageCatalog } from '../memory/brain/catalog.ts';
import { brainPageText, compareLines, excerptOf, isAppliedNotes } from './page-text.ts';
import { type DreamSource, findSources, gap, MEMORY, type SourceGap } from './sources.ts';

/** Between batches the kill switch is heard, and their text is let go of. */
const BATCH = 500;

export type PageNews = { page: string; change: 'new' | 'changed' | 'removed'; excerpt: string };

type Intake = {
  /** The most recently changed first. */
  news: PageNews[];
  anomalies: Anomaly[];
  files: Map<string, string>;
  /** For the catalog, once the digest is written. */
  entries: FullEntry[];
  gone: string[];
};

/** `page` is absent when the brain needs no new text. */
type Reading = { entry: FullEntry; page?: BrainPage; news?: PageNews };

function read(workspace: Workspace, source: DreamSource, known: CatalogPage | undefined, earlier: string): Reading {
  const { name, kind, date, stamp } = source;
  const text = brainPageText(workspace, source);
  const hash = sha256(text).slice(0, 16);
  if (known?.hash === hash) return { entry: { ...known, stamp, lines: earlier } };

  const { lines, added, lost } = compareLines(text, earlier);
  const entry: FullEntry = { name, kind, date, stamp, hash, lines, state: text ? 'held' : 'empty' };
  if (!text) return { entry };
  const page = { name, kind, text };
  if (isAppliedNotes(workspace, source) || (added.length === 0 && !lost)) return { entry, page };
  const excerpt = added.length > 0 ? excerptOf(added, source) : 'Text was taken out.';
  return { entry, page, news: { page: name, change: earlier ? 'changed' : 'new', excerpt } };
}

const isWithin = (name: string, gaps: readonly SourceGap[]): boolean =>
  gaps.some((each) => name === each.name || name.startsWith(`${each.name}/`));

export async function takeIn(
  workspace: Workspace,
  brain: Brain,
  catalog: PageCatalog,
  signal?: AbortSignal,
): Promise<Intake> {
  const known = new Map(catalog.entries().map((entry) => [entry.name, entry]));
  if (!fs.existsSync(workspace.memory) && [...known.keys()].some((name) => name.startsWith(`${MEMORY}/`))) {
    throw fault(
      `The memory folder ${workspace.memory} is missing, so the brain was left as it is. Mount or create it.`,
    );
  }
  requireMemory(workspace);
  const { sources, gaps } = findSources(workspace);
  const touched = sources
    .filter(({ name, stamp }) => known.get(name)?.stamp !== stamp)
    .sort((a, b) => b.changedAt - a.changedAt || (a.name < b.name ? 1 : -1));

  function tryReading(source: DreamSource): Reading[] {
    try {
      return [read(workspace, source, known.get(source.name), catalog.linesOf(source.name))];
    } catch (error) {
      if (!(error instanceof Problem) && !/^E[A-Z]+$/.test(codeOf(error))) throw error;
      gaps.push(gap(source.name, error));
      return [];
    }
  }

  const taken: Omit<Reading, 'page'>[] = [];
  const refused: Anomaly[] = [];
  for (let i = 0; i < touched.length; i += BATCH) {
    await setImmediate(undefined, { signal });
    const readings = touched.slice(i, i + BATCH).flatMap(tryReading);
    const refusals = await brain.put(readings.flatMap(({ page }) => page ?? []));
    for (const { entry, news } of readings) {
      const { name } = entry;
      const why = refusals.get(name);
      // A refused page stays out of the catalog, so it is offered again tomorrow.
      if (why === undefined) taken.push({ entry, news });
      else refused.push({ key: `refused ${name}`, message: `Refused: ${brain.name} would not take ${name}: ${why}` });
    }
  }

  const files = new Map(sources.map(({ name, file }) => [name, file]));
  const gone = [...known.keys()].filter((name) => !files.has(name) && !isWithin(name, gaps));
  const emptied = taken.filter(({ entry }) => entry.state === 'empty').map(({ entry }) => entry.name);
  const removed = [...gone, ...emptied].filter((name) => known.get(name)?.state === 'held');
  await brain.remove(removed);

  return {
    news: [
      ...taken.flatMap(({ news }) => news ?? []),
      ...removed.map((page): PageNews => ({ page, change: 'removed', excerpt: '' })),
    ],
    anomalies: [...gaps, ...refused],
    files,
    entries: taken.map(({ entry }) => entry),
    gone,
  };
}
