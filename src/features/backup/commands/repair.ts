import { count } from '../../../base/format.ts';
import { printable } from '../../../base/text.ts';
import { openWorkspaceRegardless } from '../../../config/workspace.ts';
import type { Definition } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';
import { type Repair, repair } from '../repair.ts';

export const repairCommand: Definition = (command, context) => {
  command
    .description('mend a damaged ledger that no backup can replace, keeping the evidence and a record of the repair')
    .option('--why <text>', 'what happened, for the record')
    .withAt();
  const example = 'loopkeeper repair --dry-run\n  loopkeeper repair --why "the disk lost a block"';
  command.withDryRun().runs<{ why?: string }>(example, async (options) => {
    const result = await repair(await openWorkspaceRegardless(context, options), options.why);
    present(options, result, () => printable(report(result)));
  });
};

function report({ repaired, keptIn, checkpoint }: Repair): string {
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
