// Copies skills from a source folder. Only a file that is still as an earlier sync left it is replaced or removed.
import fs from 'node:fs';
import path from 'node:path';
import * as z from 'zod/mini';
import { iso } from '../../base/clock.ts';
import { fault, messageOf, usageError } from '../../base/errors.ts';
import { isInside, readText, realPath, replaceFile, resolvePath } from '../../base/files.ts';
import { sha256, tryJson } from '../../base/text.ts';
import { statePath } from '../../config/workspace.ts';
import type { Store } from '../../core/workspace/store.ts';
import { SKILL_FILE } from './skill.ts';
import { filesOf, findSkillFolders, statOf } from './tree.ts';

type SyncRequest = { from: string; to?: string; overwrite?: boolean };

export type Synced = SyncPlan & {
  name: string;
  /** A skill that is `held` was not touched at all, so that it never becomes a mix of two versions. */
  outcome: 'added' | 'updated' | 'unchanged' | 'held';
  /** Where the operator's versions of overwritten files went. */
  savedIn?: string;
};

/** `left` are skills that came from this source and are no longer in it. */
export type SyncResult = { from: string; to: string; skills: Synced[]; left: string[]; warnings: string[] };

/** By the folder of each copied skill: its source, and its files as they were then. */
const recordSchema = z.record(z.string(), z.object({ from: z.string(), files: z.record(z.string(), z.string()) }));
type SyncRecord = z.output<typeof recordSchema>;

const recordFile = (store: Store): string => statePath(store, 'skills-sync.json');

export function syncSkills(store: Store, request: SyncRequest): SyncResult {
  const { from, to } = endsOf(store, request);
  const { folders, deadLinks } = findSkillFolders(from);
  if (folders.length === 0) throw usageError(`There is no ${SKILL_FILE} in or under ${from}, so nothing was copied.`);
  const warnings = deadLinks.map((link) => `${link} was left out: it is a link that leads nowhere.`);

  return store.transact(() => {
    const record = readRecord(store);
    const skills: Synced[] = [];
    for (const folder of folders) {
      const target = path.join(to, path.basename(folder));
      if (skills.some(({ name }) => name === path.basename(folder))) {
        warnings.push(`${folder} was left out: another skill of the source has a folder of that name.`);
        continue;
      }
      const files = readSource(from, folder, warnings);
      if (!files.has(SKILL_FILE)) continue;
      const hashes = new Map([...files].map(([file, { bytes }]) => [file, sha256(bytes)]));
      const synced = decide(store, target, hashes, record, request.overwrite);
      skills.push(synced);
      if (store.dryRun || synced.outcome === 'held') continue;
      carryOut(synced, target, files);
      // After the files. A crash before this leaves files that equal the source's, which the next sync accepts.
      record[target] = { from, files: Object.fromEntries(hashes) };
      replaceFile(recordFile(store), `${JSON.stringify(record, null, 2)}\n`);
    }
    const left = Object.keys(record)
      .filter((target) => record[target]?.from === from && path.dirname(target) === to && statOf(target))
      .map((target) => path.basename(target))
      .filter((name) => !folders.some((folder) => path.basename(folder) === name));
    return { from, to, skills, left, warnings };
  });
}

function endsOf({ config, cwd, home, env }: Store, request: SyncRequest): { from: string; to: string } {
  const given = request.to ?? config.skills?.dirs?.[0];
  if (!given) throw usageError('There is nowhere to copy to. Set skills.dirs in loopkeeper.yaml, or give --to DIR.');
  const from = realPath(resolvePath(request.from, cwd, env));
  const to = realPath(resolvePath(given, request.to ? cwd : home, env));
  if (!request.from || !statOf(from)?.isDirectory()) throw usageError(`"${request.from}" is not a folder of skills.`);
  if (statOf(to)?.isDirectory() === false) throw usageError(`${to} is not a folder.`);
  if (isInside(from, to) || isInside(to, from)) {
    throw usageError(`${from} and ${to} overlap. Name a source outside the folder that it is copied to.`);
  }
  return { from, to };
}

function readRecord(store: Store): SyncRecord {
  const { data } = recordSchema.safeParse(tryJson(readText(recordFile(store)) ?? '{}'));
  if (data) return data;
  throw fault(`${recordFile(store)} is damaged. If you delete it, every file that differs will count as your edit.`);
}

type SourceFiles = Map<string, { bytes: Buffer; mode: number }>;

function readSource(from: string, folder: string, warnings: string[]): SourceFiles {
  // Somebody else's collection must not be able to place a copy of ~/.ssh where an agent reads.
  const names = filesOf(folder, (real, link) => {
    const inside = isInside(real, from) || isInside(real, fs.realpathSync(folder));
    if (!inside) warnings.push(`${link} was left out: it is a link to somewhere outside the source.`);
    return inside;
  });
  const read = (file: string) => ({ bytes: fs.readFileSync(file), mode: fs.statSync(file).mode });
  return new Map(names.map((name) => [name, read(path.join(folder, name))]));
}

function hashAt(file: string): string | undefined {
  if (statOf(file)?.isFile()) return sha256(fs.readFileSync(file));
  const parent = path.dirname(file);
  if (!statOf(parent)?.isDirectory()) return hashAt(parent) && OBSTACLE;
  return fs.lstatSync(file, { throwIfNoEntry: false }) && OBSTACLE;
}

function decide(store: Store, target: string, source: Hashes, record: SyncRecord, overwrite = false): Synced {
  const name = path.basename(target);
  const isNew = !statOf(path.join(target, SKILL_FILE));
  const synced = new Map(Object.entries(record[target]?.files ?? {}));
  const present = new Map<string, string>();
  for (const file of new Set([...source.keys(), ...synced.keys()])) {
    const hash = hashAt(path.join(target, file));
    if (hash) present.set(file, hash);
    // A skill that was deleted is copied afresh. A helper that was deleted from one is an edit.
    else if (isNew) synced.delete(file);
  }

  const plan = planSync(source, present, synced);
  if (plan.conflicts.some((file) => !overwrite || present.get(file) === OBSTACLE)) {
    return { name, outcome: 'held', ...plan, write: [], remove: [] };
  }
  const write = [...plan.write, ...plan.conflicts];
  const outcome = isNew ? 'added' : write.length + plan.remove.length > 0 ? 'updated' : 'unchanged';
  const savedIn = plan.conflicts.some((file) => present.has(file))
    ? statePath(store, 'skills-overwritten', iso(store.now()).replaceAll(':', ''), name)
    : undefined;
  return { name, outcome, ...plan, write, savedIn };
}

function carryOut({ write, remove, conflicts, savedIn }: Synced, target: string, files: SourceFiles): void {
  const at = (file: string): string => path.join(target, file);
  try {
    for (const file of conflicts.filter((each) => statOf(at(each)))) {
      if (savedIn) replaceFile(path.join(savedIn, file), fs.readFileSync(at(file)), { mode: statOf(at(file))?.mode });
    }
    // SKILL.md goes last, so that no host loads a skill whose helpers have not arrived.
    const inOrder = [...files].sort(([a], [b]) => Number(a === SKILL_FILE) - Number(b === SKILL_FILE));
    for (const [file, { bytes, mode }] of inOrder.filter(([each]) => write.includes(each))) {
      replaceFile(at(file), bytes, { mode: (mode & 0o755) | 0o200 });
      fs.chmodSync(at(file), fs.statSync(at(file)).mode | (mode & 0o111));
    }
    for (const file of remove) fs.rmSync(at(file));
  } catch (error) {
    throw fault(
      `${target} could not be brought up to date: ${messageOf(error)}. Run the sync again once that is put right.`,
    );
  }
}

/** Each file's hash, by its path within the skill. */
type Hashes = ReadonlyMap<string, string>;

/** In place of a hash, where the target has a folder or a dead link under the file's name. */
const OBSTACLE = 'obstacle';

type SyncPlan = {
  write: string[];
  remove: string[];
  /** The operator changed or deleted these, and the source has nothing newer. */
  kept: string[];
  /** Both sides changed these, or the operator had them before any sync. */
  conflicts: string[];
};

/** What to do with one skill, from three versions of each file: the source's, the target's, and the last one synced. */
function planSync(source: Hashes, target: Hashes, synced: Hashes): SyncPlan {
  const plan: SyncPlan = { write: [], remove: [], kept: [], conflicts: [] };
  for (const file of new Set([...source.keys(), ...synced.keys()])) {
    const [theirs, ours, base] = [source.get(file), target.get(file), synced.get(file)];
    if (theirs === ours) continue;
    if (ours === base) plan[theirs ? 'write' : 'remove'].push(file);
    else plan[theirs === base || !theirs ? 'kept' : 'conflicts'].push(file);
  }
  return plan;
}
