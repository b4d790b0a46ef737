// A spawn's end: what its Run and its result say, on record and in memory.

import { oneLine } from '../../base/text.ts';
import type { RunFinished } from '../../core/runs/ledger.ts';
import type { Store } from '../../core/workspace/store.ts';
import { inspectBranch, removeWorktree } from './branch.ts';
import { FILES } from './folder.ts';
import { isOpen, type Spawn, type SpawnBranch, spawnLedger } from './ledger.ts';
import { spawnById } from './queries.ts';
import { endReport, report } from './report.ts';
import { type SpawnResult, type SpawnVerdict, writeResultFile } from './result.ts';

/** A failure in either counts. Undefined when nobody saw the Run end, and the result does not say. */
export function judgeSpawn(run: RunFinished | undefined, said: SpawnVerdict | undefined): SpawnVerdict | undefined {
  if (!run || run.status === 'orphaned') return said;
  if (run.status === 'ok') return said ?? { state: 'done' };
  const saysMore = run.status === 'error' && said?.state === 'failed';
  return saysMore ? said : { state: 'failed', why: run.error ?? run.status };
}

async function leaveBranch(store: Store, { id, branch }: Spawn): Promise<SpawnBranch | undefined> {
  if (!branch || store.dryRun) return branch;
  await removeWorktree(store, branch, id);
  // Without its commit a branch is never pruned, which is the safe side.
  return { ...branch, commit: (await inspectBranch(store, branch).catch(() => undefined))?.commit };
}

/** Records the end, unless another process already has, and gives the spawn as it then stands. */
export async function finishSpawn(
  store: Store,
  spawn: Spawn,
  verdict: SpawnVerdict,
  result?: SpawnResult,
): Promise<Spawn> {
  const { id, kind, run, summary } = spawn;
  const safe = (text: string): string => oneLine(store.redact(text), 300);
  const why = verdict.state === 'failed' ? safe(verdict.why) : undefined;
  const branch = await leaveBranch(store, spawn);
  return store.transact(() => {
    const current = spawnById(store, id) ?? spawn;
    if (!isOpen(current)) return current;
    if (!store.dryRun) {
      if (result?.unsaved) writeResultFile(store, id, FILES.result, result.text);
      if (why) writeResultFile(store, id, FILES.failure, `The ${kind} spawn failed: ${why}\nIts task: ${summary}`);
    }
    const type = `spawn.${verdict.state}` as const;
    store.append(spawnLedger, { type, spawn: id, kind, run, why, result: result?.file, branch });
    const ended = spawnById(store, id) ?? spawn;
    report(store, id, endReport(ended, result && safe(result.text)));
    return ended;
  });
}
