// What the operator signs off, and whether a sign-off still holds.
import { sha256 } from '../../base/text.ts';
import { hashOfFile } from './artifacts.ts';
import type { Artifact, Task } from './ledger.ts';
import type { SignOff } from './rules.ts';
import { artifactsByState, type Trail } from './trail.ts';

/** They are hashed under the write lock, so their number is bounded. */
export const MOST_PLAN_ARTIFACTS = 20;

export const planArtifacts = (trail: Trail): Artifact[] => artifactsByState(trail).PLAN ?? [];

/** The plan's files that have been edited since they were attached, as they are now. */
export function editedPlanFiles(trail: Trail): Artifact[] {
  return planArtifacts(trail).flatMap((artifact) => {
    const now = artifact.file === undefined ? undefined : hashOfFile(artifact.file);
    return now && 'sha256' in now && now.sha256 !== artifact.sha256 ? [{ ...artifact, ...now }] : [];
  });
}

/** The files are read again each time, so that one edited behind the ledger's back is a changed plan too. */
export function planHashOf({ id, round, title, description, plan }: Task, trail: Trail): string {
  const artifacts = planArtifacts(trail).map(({ name, file }) => (file ? [file, hashOfFile(file)] : name));
  return sha256(JSON.stringify([id, round, title, description, plan, artifacts]));
}

export function signOffOf({ needsSignOff }: Task, trail: Trail, planHash: string): SignOff {
  if (!needsSignOff) return 'not-needed';
  const last = trail.findLast((line) => line.type === 'task.signed_off');
  if (!last) return 'missing';
  return last.planHash === planHash ? 'given' : 'stale';
}
