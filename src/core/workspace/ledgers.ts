// Which files in state/ are ledgers. A sync tool's conflict copy or an export may lie beside them, and is none.
import type { HasFeatures } from '../../config/features.ts';
import { type Home, statePath } from '../../config/workspace.ts';
import { ledgerNames } from '../../ledger/file.ts';

export const isLedgerName = ({ features }: HasFeatures, name: string): boolean => features.ledgerFiles.includes(name);

/** The ledgers that a workspace has so far, also one that has lost its own file. */
export const ledgersIn = (workspace: Home & HasFeatures): string[] =>
  ledgerNames(statePath(workspace)).filter((name) => isLedgerName(workspace, name));
