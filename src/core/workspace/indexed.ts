import { loopLedger } from '../../features/agent-loops/ledger.ts';
import { equilibriumLedger } from '../../features/equilibrium/ledger.ts';
import { experimentLedger } from '../../features/experiments/ledger.ts';
import { spawnLedger } from '../../features/spawn/ledger.ts';
import { taskLedger } from '../../features/tasks/ledger.ts';
import type { AnyLedger } from '../../ledger/tables.ts';
import { actionLedger } from '../actions/ledger.ts';
import { runLedger } from '../runs/ledger.ts';

export const INDEXED_LEDGERS: readonly AnyLedger[] = [
  runLedger,
  actionLedger,
  loopLedger,
  taskLedger,
  spawnLedger,
  experimentLedger,
  equilibriumLedger,
];
