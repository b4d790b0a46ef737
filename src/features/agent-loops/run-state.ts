import type { Queries } from '../../ledger/tables.ts';
import type { Conclusion } from './ledger.ts';
import { type LoopRun, sequelsOf } from './queries.ts';

/** `answered` has its answer and has not been carried on yet; `resumed` has. */
export type RunState =
  Conclusion | 'running' | 'failed' | 'timed-out' | 'cancelled' | 'orphaned' | 'answered' | 'resumed';

/** How an agent's run stands, in one word, from both ledgers. */
export function stateOfRun(index: Queries, { run, status, conclusion, cancelled, answer }: LoopRun): RunState {
  if (conclusion?.outcome === 'blocked') {
    const sequels = sequelsOf(index, run).filter(({ trigger }) => trigger === 'answer');
    if (cancelled) return 'cancelled';
    if (sequels.some((each) => each.conclusion || each.cancelled || each.status === 'running')) return 'resumed';
    return answer === null ? 'blocked' : 'answered';
  }
  if (status === 'timeout') return 'timed-out';
  if (status === 'cancelled' || status === 'running') return status;
  return conclusion?.outcome ?? (status === 'orphaned' ? status : 'failed');
}
