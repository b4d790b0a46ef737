// Backups as commits on one branch of a git remote, made through a scratch repository.
import path from 'node:path';
import { MINUTE } from '../../base/clock.ts';
import { fault, usageError } from '../../base/errors.ts';
import { resolvePath } from '../../base/files.ts';
import { callProgram } from '../../base/processes/program.ts';
import { oneLine } from '../../base/text.ts';
import { type Context, secretsPath } from '../../config/workspace.ts';
import type { Store } from '../../core/workspace/store.ts';
import { makePrivateFolder, writeNew } from './copy.ts';
import { type Manifest, parseManifest } from './listing.ts';
import { isRelated, originalOf } from './owner.ts';
import { MANIFEST } from './scope.ts';
import type { BackupSnapshot } from './snapshot.ts';
import { writeStored } from './stored.ts';

const DEADLINE_MS = 10 * MINUTE;

/** Neither the operator's git settings nor a .gitattributes in memory may change a byte or run a hook. */
const SETTINGS = ['core.hooksPath=/dev/null', 'core.symlinks=false', 'core.fsmonitor=false', 'gc.auto=0'];
/** Git would refuse the whole backup over one name such as `git~1`. Our repository is never inside the tree. */
const ANY_NAME = ['core.protectNTFS=false', 'core.protectHFS=false'];
const ATTRIBUTES = '* -text -filter -ident -working-tree-encoding\n';
const AUTHOR = ['user.name=loopkeeper', 'user.email=loopkeeper@localhost'];

type Remote = { url: string; branch: string };

type Commit = { commit: string; manifest: Manifest };

/** `last` is the backup before it. */
type Pushed = { commit: string; last?: Commit };

/** `repository` and `tree` are scratch folders. A relative URL counts from `cwd`. */
type Place = Pick<Context, 'env' | 'cwd'> & { repository: string; tree: string; signal?: AbortSignal };

/** A remote as it may be printed. */
export const withoutLogin = (text: string): string => text.replace(/(https?:\/\/)[^\s/@]+@/g, '$1');

async function connect({ url: given, branch }: Remote, { env, cwd, repository, tree, signal }: Place) {
  const url = given.includes(':') ? given : resolvePath(given, cwd, env);
  const ref = `refs/heads/${branch}`;
  // A caller inside a git hook has these set, and they would lead into its repository.
  const inherited = Object.entries(env).filter(
    ([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|\w*OBJECT\w*)$/.test(name),
  );
  const unprompted = { ...Object.fromEntries(inherited), GIT_TERMINAL_PROMPT: '0' };
  const call = { env: unprompted, cwd: tree, timeoutMs: DEADLINE_MS, signal };
  const settings = [...SETTINGS, ...ANY_NAME, ...AUTHOR].flatMap((setting) => ['-c', setting]);

  async function git(verb: string, ...args: string[]): Promise<string> {
    const argv = [...settings, `--git-dir=${repository}`, `--work-tree=${tree}`, verb, ...args];
    const { stdout, stderr, failure } = await callProgram(['git', ...argv], call);
    if (failure) throw fault(withoutLogin(`${url}: git ${verb} ${failure}. ${oneLine(stderr)}`).trim());
    return stdout.trim();
  }

  makePrivateFolder(tree);
  await git('init', '--quiet', '--template=');
  writeNew(path.join(repository, 'info/attributes'), [Buffer.from(ATTRIBUTES)]);
  const exists = (await git('ls-remote', '--', url, ref)) !== '';
  const fetch = (...depth: string[]) => git('fetch', '--quiet', '--no-tags', ...depth, '--', url, ref);
  return { git, fetch, url, ref, exists };
}

/** Commits the snapshot on top of the branch, and gives the commit. The push is never forced. */
export async function pushBackup(
  store: Store,
  remote: Remote,
  place: Place,
  snapshot: BackupSnapshot,
): Promise<Pushed> {
  const { git, fetch, url, ref, exists } = await connect(remote, place);
  let last: Commit | undefined;
  if (exists) {
    await fetch('--depth=1');
    const { value: manifest } = parseManifest(await git('show', `FETCH_HEAD:${MANIFEST}`).catch(() => ''));
    const branch = `The branch ${remote.branch} of ${withoutLogin(url)}`;
    if (!manifest) throw fault(`${branch} holds something other than a backup. Set backup.branch to a new name.`);
    if (!isRelated(store, manifest)) {
      throw fault(
        `${branch} holds the backups of another workspace, or of this one before it was wiped. Bring it back with "loopkeeper restore", or set backup.branch to a new name.`,
      );
    }
    const original = originalOf(store, manifest);
    if (original) {
      throw fault(
        `${branch} holds the backups of ${original}, of which this workspace is a copy. Set backup.branch to a new name, or move ${original} away if this one replaces it.`,
      );
    }
    // As after a restore from a folder, which brings back the files with secrets and not the list of them.
    const isLetThrough = (file: string): boolean => snapshot.manifest.files.some((entry) => entry.path === file);
    const exposed = manifest.hadEnv && !snapshot.manifest.hadEnv && manifest.withheld.find(isLetThrough);
    if (exposed) {
      throw fault(
        `Nothing was pushed, because ${secretsPath(store)} is missing, and without it the secret in ${oneLine(exposed, 200)} cannot be recognised. Put it back, or leave an empty one.`,
      );
    }
    last = { commit: await git('rev-parse', 'FETCH_HEAD'), manifest };
  }
  const sound = last?.manifest.damaged.length ? last.manifest.lastSound : last?.commit;
  const manifest = { ...snapshot.manifest, lastSound: snapshot.manifest.damaged.length > 0 ? sound : undefined };
  writeStored({ ...snapshot, manifest }, place.tree, { scratch: true });
  await git('add', '--all', '--force');
  const parent = exists ? ['-p', 'FETCH_HEAD'] : [];
  const tree = await git('write-tree');
  const commit = await git('commit-tree', '--no-gpg-sign', ...parent, '-m', `Backup of ${manifest.at}`, tree);
  await git('push', '--quiet', '--', url, `${commit}:${ref}`);
  return { commit, last };
}

/** Puts the branch's last backup, or the one in `commit`, into `tree`, and gives its commit. */
export async function fetchBackup(remote: Remote, place: Place, commit?: string): Promise<string> {
  const { git, fetch, url, exists } = await connect(remote, place);
  if (!exists) throw usageError(`${withoutLogin(url)} has no branch ${remote.branch}. --branch names another.`);
  await (commit ? fetch() : fetch('--depth=1'));
  await git('read-tree', '--reset', '-u', '--', commit ?? 'FETCH_HEAD');
  return git('rev-parse', commit ?? 'FETCH_HEAD');
}
