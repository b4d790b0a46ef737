import { EXIT } from '../../base/errors.ts';
import { count } from '../../base/format.ts';
import type { Part } from '../../base/markdown.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../../kit/cli/command.ts';
import { present } from '../../kit/cli/output.ts';
import { itemsOf } from '../../kit/cli/parts.ts';
import { toTerminal } from '../../kit/cli/terminal.ts';
import { type Dream, dreamDigest } from './dream.ts';
import type { PageNews } from './intake.ts';

function toJson(dream: Dream | undefined, skipped: string | null): object {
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
    skipped,
  };
}

function toParts({ digest, healthFile, anomalies }: Dream, dryRun = false): Part[] {
  if (!digest) return [{ text: 'Nothing new, so no digest was written.' }];
  const wrote = dryRun ? 'Would write' : 'Wrote';
  const health = healthFile && `${wrote} ${count(anomalies.length, 'new anomaly', 'new anomalies')} to ${healthFile}`;
  return [...digest.parts, { items: itemsOf([`${wrote} ${digest.file}`, health]) }];
}

export const dreamDigestCommand: Definition = (command, context) => {
  command
    .name('dream-digest')
    .description('take what is new in memory into the brain, and write a digest of the day')
    .option('--force', 'run although it has already run today');
  withCommonFlags(command, { writes: true, at: true, example: 'dream-digest --dry-run' }).action(async () => {
    const options = command.optsWithGlobals<CommonOptions & { force?: boolean }>();
    const outcome = await dreamDigest(await open(context, options), options.force);
    if ('skip' in outcome) {
      present(options, toJson(undefined, outcome.reason), () => `dream-digest skipped: ${outcome.reason}`);
      return;
    }
    present(options, toJson(outcome, null), () => toTerminal(toParts(outcome, options.dryRun), context.env));
    for (const problem of outcome.faults) context.warn(problem);
    if (outcome.faults.length > 0) process.exitCode = EXIT.fault;
  });
};
