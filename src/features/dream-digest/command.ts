import { count } from '../../base/format.ts';
import type { Part } from '../../base/markdown.ts';
import { loopCommand } from '../../kit/cli/loop-command.ts';
import { itemsOf, toTerminal } from '../../kit/cli/terminal.ts';
import { type Dream, dreamDigest } from './dream.ts';
import type { PageNews } from './intake.ts';

function json(dream?: Dream): object {
  const pages = (wanted: PageNews['change']): object[] =>
    (dream?.pages ?? []).filter(({ change }) => change === wanted).map(({ page, excerpt }) => ({ page, excerpt }));
  return {
    brain: dream?.brain ?? null,
    digest: dream?.digest?.file ?? null,
    healthFile: dream?.healthFile ?? null,
    added: pages('new'),
    changed: pages('changed'),
    removed: pages('removed'),
    jobs: dream?.jobs ?? [],
    spend: dream?.spend ?? null,
    changes: dream?.changes ?? [],
    statistics: dream?.statistics ?? {},
    anomalies: dream?.anomalies ?? [],
    faults: dream?.faults ?? [],
    skipped: null,
  };
}

function toParts({ digest, healthFile, anomalies }: Dream, dryRun = false): Part[] {
  if (!digest) return [{ text: 'Nothing new, so no digest was written.' }];
  const wrote = dryRun ? 'Would write' : 'Wrote';
  const health = healthFile && `${wrote} ${count(anomalies.length, 'new anomaly', 'new anomalies')} to ${healthFile}`;
  return [...digest.parts, { items: itemsOf([`${wrote} ${digest.file}`, health]) }];
}

export const dreamDigestCommand = loopCommand<Dream>({
  description: 'take what is new in memory into the brain, and write a digest of the day',
  force: 'run although it has already run today',
  work: (store, { force }) => dreamDigest(store, force),
  json,
  text: ({ dryRun, env }, dream) => toTerminal(toParts(dream, dryRun), env),
});
