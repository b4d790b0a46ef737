import { Option } from 'commander';
import { printable } from '../../base/text.ts';
import { proposalsFile } from '../../core/actions/blocks.ts';
import { detach } from '../../core/runs/detach.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Definition } from '../../kit/cli/command.ts';
import { present } from '../../kit/cli/command.ts';
import { toTerminal } from '../../kit/cli/terminal.ts';
import { INSTRUCTIONS } from './consult.ts';
import { ruleFor } from './failures.ts';
import { type Improved, SELF_IMPROVE, selfImprove } from './improve.ts';

export const selfImproveCommand: Definition = (command) => {
  command
    .description("review the week's failures and feedback, and propose what to change")
    .option('--force', 'do it again, although it has been done today')
    .addOption(new Option('--detach', 'return at once, and do the work in the background').conflicts('dryRun'));
  command.withAt().writes<{ force?: boolean; detach?: boolean }>('self-improve --dry-run', async (store, options) => {
    if (options.detach) {
      const flags = [...(options.force ? ['--force'] : []), ...(options.at ? ['--at', options.at] : [])];
      const pid = detach(store, SELF_IMPROVE, flags);
      const text = `self-improve started (pid ${pid}); "loopkeeper runs self-improve" shows how it ends.`;
      return present(options, { detached: true, pid }, text);
    }
    const outcome = await selfImprove(store, options.force ?? false);
    if ('skip' in outcome)
      present(options, json(store, undefined, outcome.reason), `self-improve skipped: ${outcome.reason}`);
    else present(options, json(store, outcome), () => text(store, outcome));
  });
};

function json(store: Store, result: Improved | undefined, skipped?: string): object {
  const { failures = [], brief, model = null, counsel, appended = false } = result ?? {};
  return {
    failures: failures.map((group) => ({
      ...group,
      jobs: group.jobs.map(({ job, runs }) => ({ job, runs })),
      cause: ruleFor(group)?.cause ?? null,
      advice: ruleFor(group)?.advice ?? null,
    })),
    evidence: brief?.evidence.map(({ id, kind, text }) => ({ id, kind, text })) ?? [],
    leftOut: brief?.leftOut.length ?? 0,
    model,
    summary: counsel?.summary ?? null,
    applies: counsel?.kept.flatMap(({ entry }) => entry ?? []) ?? [],
    advice: counsel?.kept.flatMap(({ entry, text }) => (entry ? [] : [text])) ?? [],
    dropped: counsel?.dropped ?? 0,
    appended,
    prompt: store.dryRun && brief ? store.redact(brief.text) : undefined,
    skipped,
  };
}

function text(store: Store, { model, brief, report, appended, idle }: Improved): string {
  if (idle && report.length === 0)
    return 'Nothing went wrong this week and there is no feedback, so there is nothing to do.';
  const where = `${appended ? 'Added to' : 'This is already in'} ${proposalsFile(store)}.`;
  if (!store.dryRun) return toTerminal([...report, { text: where }], store.env);
  const prompt = `${model ? `The prompt for ${model}` : 'The prompt that a model would get'}:\n\n${INSTRUCTIONS}\n\n${printable(store.redact(brief.text))}`;
  return [toTerminal(report, store.env), prompt, 'This was a dry run, so nothing was called or written.']
    .filter(Boolean)
    .join('\n\n');
}
