// The package as users get it: installed outside the checkout, from a tarball and from a git URL.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { copyCheckout } from '../support/checkout.ts';
import { ROOT, sandbox } from '../support/sandbox.ts';

const { bin, version } = JSON.parse(fs.readFileSync(`${ROOT}/package.json`, 'utf8'));
const call = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: 'utf8', stdio: 'pipe' });

/** Compiling SQLite takes minutes, and a git install does it twice. So the checkout's build is offered as a prebuilt one. */
function lendSqlite(folder) {
  const sqlite = `${ROOT}/node_modules/better-sqlite3`;
  const release = JSON.parse(fs.readFileSync(`${sqlite}/package.json`, 'utf8')).version;
  const name = `better-sqlite3-v${release}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  call(sqlite, 'tar', '-czf', path.join(folder, name), 'build/Release/better_sqlite3.node');
  return folder;
}

const SOURCES = {
  'npm pack'(folder) {
    call(ROOT, 'npm', 'pack', '--pack-destination', folder);
    return path.join(folder, `loopkeeper-${version}.tgz`);
  },
  'a git+file URL'(folder) {
    copyCheckout(folder);
    call(folder, 'git', 'init', '-q');
    call(folder, 'git', 'add', '.');
    call(folder, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.org', 'commit', '-qm', 'Test');
    return `git+file://${folder}`;
  },
};

test.each(Object.keys(SOURCES))('every binary works when installed from %s', async (source) => {
  const box = sandbox({
    'loopkeeper.yaml': 'jobs: { a: { command: echo hello, schedule: "0 0 1 1 *" } }\nnotify: { command: cat > alert }',
    '../app/package.json': '{}',
    '../source/.keep': '',
  });
  const app = box.at('../app');
  const env = { ...process.env, npm_config_better_sqlite3_local_prebuilds: lendSqlite(box.root) };
  execFileSync('npm', ['install', SOURCES[source](box.at('../source'))], { cwd: app, env, stdio: 'pipe' });

  const PATH = `${app}/node_modules/.bin:${path.dirname(process.execPath)}:/usr/bin:/bin`;
  const lines = {
    loopkeeper: ['loopkeeper init', 'Wrote'],
    'schedule-gate': ['schedule-gate a', '"launch":true'],
    'loop-run': ['loop-run a --scheduled && loop-run budget-audit', 'hello'],
    'budget-audit': ['budget-audit', 'Nothing new'],
    'memory-curator': ['memory-curator', 'Nothing new to merge'],
    'workspace-upkeep': ['workspace-upkeep --to backups', 'Backed up'],
    'proposal-apply': ['proposal-apply', 'Nothing to do'],
    'self-improve': ['self-improve', 'nothing to do'],
    'skill-watch': ['skill-watch', 'No source of skills'],
    'dream-digest': [
      'echo A walrus. > "$LOOPKEEPER_HOME/memory/a.md" && dream-digest && loopkeeper recall walrus',
      'A walrus.',
    ],
    'freshness-watchdog': ['loopkeeper alerts test && freshness-watchdog', 'All is well'],
    'exec-loop': ['loopkeeper loops new job-health && exec-loop --dry-run', 'job-health | schedule 0 8'],
    'issue-triage': ['echo [] | issue-triage --from -', 'issue'],
    'experiment-cycle': ['experiment-cycle', 'xperiment'],
  };
  expect(Object.keys(lines)).toEqual(Object.keys(bin));
  for (const [line, output] of Object.values(lines)) {
    expect({ line, ...(await box.shell(line, { env: { PATH } })) }).toMatchObject({
      code: 0,
      stderr: '',
      stdout: expect.stringContaining(output),
    });
  }
});
