// Which files in state/ are ledgers. A sync tool's conflict copy or an export may lie beside them, and is none.

import { type Home, statePath } from '../../config/workspace.ts';
import { CHECKPOINTS } from '../../features/proofs/checkpoints.ts';
import { REPAIRS } from '../../features/proofs/repairs.ts';
import { ledgerNames } from '../../ledger/file.ts';
import { INDEXED_LEDGERS } from './indexed.ts';

export const LEDGER_NAMES: readonly string[] = [
  ...INDEXED_LEDGERS.map(({ file }) => file),
  'alerts.jsonl',
  'goals.jsonl',
  CHECKPOINTS,
  REPAIRS,
];

export const isLedgerName = (name: string): boolean => LEDGER_NAMES.includes(name);

/** The ledgers that a workspace has so far, also one that has lost its own file. */
export const ledgersIn = (workspace: Home): string[] => ledgerNames(statePath(workspace)).filter(isLedgerName);
