// The files that are named after a job.
import fs from 'node:fs';
import path from 'node:path';
import type { Workspace } from '../../../config/workspace.ts';
import { holderOf, lockFile, tryLock } from '../../../core/runs/job-lock.ts';
import { agentFolder, logFolder } from '../../../core/runs/run-files.ts';
import { pauseFile, readPause } from '../../../core/workspace/kill-switch.ts';
import type { Names } from './config.ts';

const statsOf = (file: string): fs.Stats | undefined => fs.lstatSync(file, { throwIfNoEntry: false });

/** Folders that both names have are joined. Of two files with one name, the new name's stays. */
function move(from: string, to: string): void {
  const [old, present] = [statsOf(from), statsOf(to)];
  if (!old) return;
  // On macOS, two names that differ in case are one file.
  if (!present || present.ino === old.ino) {
    fs.renameSync(from, to);
    return;
  }
  if (old.isDirectory() && present.isDirectory())
    for (const name of fs.readdirSync(from)) move(path.join(from, name), path.join(to, name));
  fs.rmSync(from, { recursive: true });
}

/** Call this under the write lock. */
export function moveFiles(workspace: Workspace, { from, to }: Names): void {
  // Of two pauses, the stricter holds.
  if (readPause(workspace, from)?.drain === false && readPause(workspace, to)?.drain)
    fs.rmSync(pauseFile(workspace, to));
  move(pauseFile(workspace, from), pauseFile(workspace, to));
  move(logFolder(workspace, from), logFolder(workspace, to));
  // An agent may keep its sessions there.
  move(agentFolder(workspace, from, ''), agentFolder(workspace, to, ''));

  // A lock file is never moved, but a run that has to do without the record goes by what it says.
  const [last, lastOfNew] = [from, to].map((job) => holderOf(lockFile(workspace, job)));
  const lock = last && !lastOfNew ? tryLock(workspace, lockFile(workspace, to)) : undefined;
  if (last) lock?.note(last);
  lock?.release();
}
