// What changed in a git work tree during a cycle. Both ends are whole trees, so what was already dirty is no change.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { MINUTE } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { replaceFile, resolvePath } from '../../base/files.ts';
import { count } from '../../base/format.ts';
import { callProgram } from '../../base/processes/program.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { oneLine } from '../../base/text.ts';
import { artifactOf } from '../agent-loops/engine/report.ts';
import { note, type Session, step } from '../agent-loops/engine/session.ts';

const LONGEST_DIFF = 1 << 20;
const MOST_FILES = 200;

async function git(cwd: string, env: Env, ...args: string[]): Promise<string> {
  const { stdout, stderr, failure } = await callProgram(['git', ...args], { cwd, env, timeoutMs: MINUTE });
  if (failure) throw new Error(`git ${args[0]} ${failure}: ${oneLine(stderr, 200)}`);
  return stdout;
}

/** Gives a function that compares the tree with how it is now. The index and objects are our own, so git's stay untouched. */
async function snapshot({ store }: Session, repo: string, scratch: string) {
  const base = Object.fromEntries(Object.entries(store.env).filter(([name]) => !name.startsWith('GIT_')));
  const paths = await git(repo, base, 'rev-parse', '--git-path', 'index', '--git-path', 'objects');
  const [index = '', objects = ''] = paths.split('\n').map((each) => path.resolve(repo, each));
  const env = { ...base, GIT_INDEX_FILE: path.join(scratch, 'index'), GIT_OBJECT_DIRECTORY: scratch };
  replaceFile(path.join(scratch, 'info', 'alternates'), `${objects}\n`);
  // With the real index to start from, only the files that differ from it are read.
  if (fs.existsSync(index)) fs.cpSync(index, env.GIT_INDEX_FILE, { preserveTimestamps: true });

  const ours = ['state', 'reports'].map((name) =>
    path.relative(fs.realpathSync(repo), path.join(fs.realpathSync(store.home), name)),
  );
  const excluded = ours.filter((each) => !each.startsWith('..')).map((each) => `:(exclude,literal)${each}`);
  const scope = ['--', '.', ':(exclude,glob)**/.env*', ...excluded];
  const tree = async (): Promise<string> => {
    // `add` would refuse an exclusion that .gitignore makes too.
    const changed = await git(repo, env, 'ls-files', '-z', '--modified', '--others', '--exclude-standard', ...scope);
    const call = { cwd: repo, env, timeoutMs: MINUTE, input: changed };
    await callProgram(['git', 'update-index', '-z', '--add', '--remove', '--replace', '--stdin'], call);
    return git(repo, env, 'write-tree');
  };
  const before = await tree();
  return async () => {
    const range = [before, await tree()];
    const names = await git(repo, env, 'diff-tree', '-r', '-z', '--name-only', ...range);
    return { files: names.split('\0').filter(Boolean), diff: await git(repo, env, 'diff-tree', '-p', ...range) };
  };
}

/** Does the work, and records the diff however it ends. A repository that cannot be read does not stop a cycle. */
export async function withDiff<T>(session: Session, work: () => Promise<T>): Promise<T> {
  const { store } = session;
  const given = store.config.executive?.repo;
  const repo = resolvePath(given ?? '.', store.home, store.env);
  if (!given && !fs.existsSync(path.join(repo, '.git'))) return work();
  const without = (error: unknown): undefined =>
    void step(session, 'platform', `There will be no diff of ${repo}: ${messageOf(error)}`);
  const scratch = fs.mkdtempSync(path.join(store.env.TMPDIR ?? os.tmpdir(), 'loopkeeper-tree-'));
  const compare = await snapshot(session, repo, scratch).catch(without);
  try {
    return await work();
  } finally {
    const { files = [], diff = '' } = (await compare?.().catch(without)) ?? {};
    fs.rmSync(scratch, { recursive: true, force: true });
    if (files.length > 0) {
      const file = artifactOf(session, 'diff');
      const whole = store.redact(diff);
      const kept = whole.length > LONGEST_DIFF ? `${whole.slice(0, LONGEST_DIFF)}\n[cut]` : whole;
      replaceFile(path.join(store.home, file), `${kept}\n`, { mode: 0o600 });
      const names = files.slice(0, MOST_FILES).map((name) => oneLine(name));
      note(session, { type: 'loop.changed', files: names, diff: file });
      step(session, 'platform', `${count(files.length, 'file')} changed in ${repo}.`);
    }
  }
}
