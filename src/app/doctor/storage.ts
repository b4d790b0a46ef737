// The workspace's own files.
import fs from 'node:fs';
import path from 'node:path';
import { messageOf } from '../../base/errors.ts';
import { allows, sizeOf } from '../../base/files.ts';
import { count } from '../../base/format.ts';
import { readSecrets } from '../../base/secrets/env-file.ts';
import { shellWord } from '../../base/text.ts';
import { LAST_GOOD_FILE } from '../../config/load.ts';
import { configPath, secretsPath, statePath, type Workspace } from '../../config/workspace.ts';
import { allPauses } from '../../core/workspace/kill-switch.ts';
import { writeLockFile } from '../../core/workspace/write-lock.ts';
import { verifyWorkspace } from '../../features/proofs/verify.ts';
import { doubtsAbout } from '../../features/settings/settings.ts';
import { loadSqlite } from '../../ledger/sqlite.ts';
import { type DoctorFinding, ok, orElse, problem, type SetupProblem, warning } from './finding.ts';
import { isFolder } from './programs.ts';

/** Enough for a day of ledger lines and a few full logs. */
const LEAST_FREE_BYTES = 10 << 20;

export const hasLastGood = (workspace: Workspace): boolean => fs.existsSync(statePath(workspace, LAST_GOOD_FILE));

export async function checkConfigFile(workspace: Workspace): Promise<DoctorFinding[]> {
  const file = configPath(workspace);
  if (workspace.configProblem === undefined) {
    if (!fs.existsSync(file)) return [warning(`There is no ${file}.`, 'loopkeeper init')];
    const doubts = (await doubtsAbout(workspace)).map((doubt) =>
      warning(doubt, 'Edit that line, so that it has one reading.'),
    );
    return orElse(doubts, `${file} is valid.`);
  }
  const meanwhile = hasLastGood(workspace)
    ? 'jobs run on the last good config, which the other checks use, and nothing is applied'
    : 'no job starts, and the checks that need a config are left out';
  const fix = `Edit the file, or use "loopkeeper config set" or "unset". Until then ${meanwhile}.`;
  return [problem(workspace.configProblem, fix)];
}

function writeTroubles(file: string): SetupProblem[] {
  // What is not there yet is made in the nearest folder that is.
  if (!fs.existsSync(file)) return writeTroubles(path.dirname(file));
  if (allows(file, fs.constants.W_OK)) return [];
  return [problem(`${file} cannot be written.`, `Make it yours and writable: chmod u+w ${shellWord(file)}`)];
}

export function checkWritable(workspace: Workspace): DoctorFinding[] {
  const state = statePath(workspace);
  const folders = [workspace.home, state, workspace.memory];
  const misplaced = folders.filter((folder) => fs.existsSync(folder) && !isFolder(folder));
  // One command run with sudo leaves files here that the operator's own cannot write.
  const inState = isFolder(state) ? fs.readdirSync(state).map((name) => path.join(state, name)) : [];
  const { bavail, bsize } = fs.statfsSync(isFolder(state) ? state : workspace.home);
  const full = problem(`The disk that holds ${state} has under ${LEAST_FREE_BYTES >> 20} MB free.`, 'Free some space.');
  const lock = writeLockFile(workspace);
  const troubles = [
    ...misplaced.map((file) => problem(`${file} is a file, where a folder belongs.`, 'Move it away.')),
    ...new Map([...folders, ...inState].flatMap(writeTroubles).map((each) => [each.message, each])).values(),
    ...(bavail * bsize < LEAST_FREE_BYTES ? [full] : []),
    ...(isFolder(state) && sizeOf(lock) > 0
      ? [problem(`${lock} should be empty, and no job can start.`, `: > ${shellWord(lock)}`)]
      : []),
  ];
  return orElse(troubles, `${workspace.home} can be written.`);
}

export function checkSecretsFile(workspace: Workspace): DoctorFinding[] {
  const file = secretsPath(workspace);
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats) return [ok('There is no .env.')];
  const names = Object.keys(readSecrets(file));
  const open = `${file} is open to other users (mode ${(stats.mode & 0o777).toString(8)}).`;
  const troubles = stats.mode & 0o077 ? [problem(open, `chmod 600 ${shellWord(file)}`)] : [];
  return orElse(troubles, `.env has ${count(names.length, 'value')}, for your eyes only.`);
}

export async function checkSqlite(): Promise<DoctorFinding[]> {
  try {
    (await loadSqlite())(':memory:').close();
    return [ok(`It loads in Node ${process.versions.node}.`)];
  } catch (error) {
    const [cause = '', fix = 'Install loopkeeper again.'] = messageOf(error).split('\n');
    return [problem(cause, fix)];
  }
}

export async function checkLedgers(workspace: Workspace): Promise<DoctorFinding[]> {
  const ledgers = await verifyWorkspace(workspace);
  const troubles = ledgers.flatMap(({ file, lines, torn, problem: damage }) => {
    if (damage)
      return problem(
        `${file}:${damage.line}: ${damage.cause}.`,
        'Restore that file from a backup, or see "loopkeeper repair --dry-run".',
      );
    const fix = 'None is needed: the next command that writes sets it aside.';
    return torn ? warning(`${file}:${lines + 1}: this line is unfinished.`, fix) : [];
  });
  const total = ledgers.reduce((sum, { lines }) => sum + lines, 0);
  return orElse(troubles, total === 0 ? 'Nothing has been recorded yet.' : `${count(total, 'line')}, none altered.`);
}

export function checkKillSwitch(workspace: Workspace): DoctorFinding[] {
  const troubles = allPauses(workspace).map(({ job, file }) =>
    job
      ? warning(`${job} is paused (${file}).`, `loopkeeper resume ${shellWord(job)}`)
      : problem(`It is on (${file}), so nothing starts.`, 'loopkeeper resume'),
  );
  return orElse(troubles, 'It is off.');
}
