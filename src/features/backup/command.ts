import { count, some } from '../../base/format.ts';
import type { Part } from '../../base/markdown.ts';
import { printable } from '../../base/text.ts';
import { CONFIG_FILE, type Context, openWorkspaceRegardless } from '../../config/workspace.ts';
import type { Definition } from '../../kit/cli/command.ts';
import { present } from '../../kit/cli/command.ts';
import { itemsOf, listPart, toTerminal } from '../../kit/cli/terminal.ts';
import { BACKUP } from './config.ts';
import { type Repair, repair } from './repair.ts';
import { type Restored, type RestoreOptions, restore } from './restore.ts';
import { isLedger, MASKED_CONFIG } from './scope.ts';

export const restoreCommand: Definition = (command, context) => {
  command
    .description('check a backup, and bring it back into the workspace')
    .argument('<backup>', 'a backup, the folder that holds them (for the newest), or a git remote')
    .option('--branch <name>', `the remote's branch (default: ${BACKUP.defaults.branch})`)
    .option('--commit <hash>', 'an earlier backup on that branch')
    .option('--memory <dir>', 'put memory in this folder, which may be outside the workspace')
    .option('--force', "replace the workspace's own files, keeping a copy of each");
  const example = 'loopkeeper restore /mnt/backups --home ~/agent';
  command.withDryRun().runs<RestoreOptions>(example, async (options, from: string) => {
    const result = await restore(context, { ...options, from });
    present(options, result, () => toTerminal(report(context, result, options.dryRun), context.env));
  });
};

function report(context: Context, result: Restored, dryRun = false): Part[] {
  const { from, at, home, memory, memoryExpectedAt, written, displaced, keptIn, masked, cancelled } = result;
  const { withheld, damaged, passedOver, lostMemoryIn } = result;
  const unsound = [...damaged, ...withheld.filter((file) => isLedger(context, file))];
  const changes = written + displaced.length > 0;
  const lines = [
    `Checked the backup of ${at} from ${from}`,
    changes
      ? `${dryRun ? 'Would restore' : 'Restored'} ${count(written, 'file')} to ${home}`
      : `${home} has all of it already.`,
    keptIn &&
      `${count(displaced.length, 'file')} of its own (${some(displaced, 5)}) ${dryRun ? 'would be ' : ''}kept in ${keptIn}`,
    changes && cancelled.length > 0 && `Running at the time, and recorded as cancelled: ${some(cancelled, 10)}`,
    memoryExpectedAt &&
      `Memory is in ${memory}, but the config looks for it in ${memoryExpectedAt}. Move it there, or change "memory".`,
    passedOver &&
      `A ledger is damaged in the newer backup, ${passedOver}. To get its other files, restore that one by name.`,
    lostMemoryIn.length > 0 &&
      `Memory had shrunk before this backup. What was lost is in ${lostMemoryIn.join(' and ')}`,
    unsound.length > 0 &&
      `Damaged or missing in this backup: ${unsound.join(', ')}. Put a sound copy back, or run: loopkeeper repair --dry-run`,
    withheld.includes(CONFIG_FILE) &&
      `This backup has no ${CONFIG_FILE}. Before any job runs, put yours back, or fill in ${MASKED_CONFIG} and rename it.`,
    changes &&
      result.missingKey &&
      'A backup has no signing key. Copy state/keys/private.pem from the old machine before the next seal, or a new key takes over.',
    changes && !dryRun && 'A backup has no .env. Put yours back, then run: loopkeeper doctor',
  ];
  return [
    { items: itemsOf(lines) },
    ...listPart('Not in this backup, for a secret', withheld),
    ...listPart(
      'Masked secrets, to fill in again',
      masked.map(({ path, places }) => `${path}: ${count(places, 'place')}`),
    ),
  ];
}

export const repairCommand: Definition = (command, context) => {
  command
    .description('mend a damaged ledger that no backup can replace, keeping the evidence and a record of the repair')
    .option('--why <text>', 'what happened, for the record')
    .withAt();
  const example = 'loopkeeper repair --dry-run\n  loopkeeper repair --why "the disk lost a block"';
  command.withDryRun().runs<{ why?: string }>(example, async (options) => {
    const result = await repair(await openWorkspaceRegardless(context, options), options.why);
    present(options, result, () => printable(repairText(result)));
  });
};

function repairText({ repaired, keptIn, checkpoint }: Repair): string {
  if (repaired.length === 0) return 'No ledger is damaged, so nothing was changed.';
  const rows = repaired.flatMap(({ ledger, line, cause, unchanged, rechained, dropped }) => [
    `${ledger}:${line}: ${cause}.`,
    `  ${checkpoint ? 'Kept' : 'Would keep'} ${count(unchanged, 'line')} untouched and ${rechained} on a new chain, and ${checkpoint ? 'dropped' : 'drop'} ${dropped}.`,
  ]);
  const ending = checkpoint
    ? [
        `The damaged files are kept in ${keptIn}, and the repair is recorded in state/repairs.jsonl.`,
        `Checkpoint ${checkpoint.number} signs the ledgers as they are now. Keep a new copy of it: loopkeeper seal`,
      ]
    : ['A repair takes each readable line once, as it now stands, and brings back none that is lost. A backup may.'];
  return [...rows, ...ending].join('\n');
}
