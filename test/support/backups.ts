// Making backups of a sandbox, and bringing them back beside it.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { openWorkspace } from '../../src/config/workspace.ts';
import { openStore } from '../../src/core/workspace/store.ts';
import { restore } from '../../src/features/backup/restore.ts';
import { workspaceUpkeep } from '../../src/features/workspace-upkeep/upkeep.ts';
import { features } from './features.ts';
import { sandbox } from './sandbox.ts';

export const TO_FOLDER = 'backup: { dir: ../backups, keep: 2 }\n';
export const TO_GIT = 'backup: { git: ../remote.git }\n';

/** `home` names another workspace in the sandbox, such as a copy. */
export async function upkeep(box, { now = Date.now, ...options } = {}) {
  const context = { env: box.env, cwd: box.root, now, warn: (message) => box.warnings.push(message), features };
  const store = await openStore(await openWorkspace(context, options));
  try {
    return await workspaceUpkeep(store);
  } finally {
    store.close();
  }
}

/** Gives the place of the new backup. */
export async function backUp(box, options) {
  const { backup, faults } = await upkeep(box, options);
  expect(faults).toEqual([]);
  return backup.savedTo[0];
}

export const backups = (box) => fs.readdirSync(box.at('../backups')).sort();

export const bringBack = (box, from, options = {}) =>
  restore({ env: box.env, cwd: box.home, now: Date.now, warn() {}, features }, { from, home: '../new', ...options });

export const git = (box, ...args) =>
  execFileSync('git', ['--git-dir', box.at('../remote.git'), ...args], {
    env: box.env,
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  }).trim();

export function withRemote(files) {
  const box = sandbox({ 'loopkeeper.yaml': TO_GIT, ...files });
  git(box, 'init', '--bare', '--quiet');
  return box;
}

export async function backedUp(files = {}) {
  const box = sandbox({ 'loopkeeper.yaml': TO_FOLDER, 'memory/a.md': 'One.\n', ...files });
  return { box, folder: await backUp(box) };
}

export const filesUnder = (folder) =>
  fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => fs.lstatSync(path.join(folder, name)).isFile())
    .sort();

/** The messages of the alerts that have been raised. */
export const alertsOf = (box) => box.ledger('alerts', { type: 'alert.raised' }).map(({ message }) => message);
