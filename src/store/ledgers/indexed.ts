import type { AnyLedger } from '../ledger-index.ts';
import { actionLedger } from './actions.ts';
import { equilibriumLedger } from './equilibrium.ts';
import { experimentLedger } from './experiments.ts';
import { loopLedger } from './loops.ts';
import { runLedger } from './runs.ts';
import { spawnLedger } from './spawns.ts';
import { taskLedger } from './tasks.ts';

export const INDEXED_LEDGERS: readonly AnyLedger[] = [
  runLedger,
  actionLedger,
  loopLedger,
  taskLedger,
  spawnLedger,
  experimentLedger,
  equilibriumLedger,
];
