import fs from 'node:fs';
import { expect, test } from 'vitest';
import { fileEdit, filing } from '../support/filing.ts';
import { edit, propose } from '../support/proposals.ts';
import { sandbox } from '../support/sandbox.ts';

const modeOf = (box, file) => (fs.statSync(box.at(file)).mode & 0o777).toString(8);
const modesOf = (box, ...files) => files.map((file) => modeOf(box, file)).join(' ');
const isRoot = process.getuid() === 0;

/** A workspace as a release that went by a umask of 022 left it. */
async function openWorkspace() {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { a: { command: echo hi, timeoutSeconds: 60 } }' });
  await box.run('loop-run a');
  await box.shell('chmod -R go+rX .');
  return box;
}

test.each([
  ['init', 'loopkeeper init'],
  ['init in an empty folder', 'mkdir $LOOPKEEPER_HOME && loopkeeper init'],
  ['a first digest', 'dream-digest'],
  ['a first run', 'loop-run a -- true'],
])('the workspace that %s makes is mode 700, also in a home folder of 750', async (_name, script) => {
  const box = sandbox();
  fs.chmodSync(box.root, 0o750);
  await box.shell(`umask 022; ${script}`, { env: { LOOPKEEPER_HOME: box.at('../new') } });
  expect(modeOf(box, '../new')).toBe('700');
});

test('no text that the loops write in an open workspace is for others', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'jobs: { a: { command: echo hi, timeoutSeconds: 60 } }' });
  propose(box, edit('a', 60, 90));
  const loops = 'proposal-apply; dream-digest; skill-watch; freshness-watchdog; workspace-upkeep; loopkeeper seal';
  const { stdout } = await box.shell(
    `umask 022; exec 3>&1 >/dev/null; loop-run a; ${loops}; find . -type f -perm /077 >&3`,
  );
  expect(stdout).toBe('./loopkeeper.yaml\n');
  expect(modesOf(box, 'state', 'state/write.lock', 'state/auto-action-log.jsonl')).toBe('700 600 600');
});

test("a job's umask, its files and its output file are as under cron", async () => {
  const box = sandbox({
    'loopkeeper.yaml': 'jobs: { a: { command: "umask; touch f state/f.jsonl", stdoutFile: out } }',
  });
  await box.shell('umask 002; loop-run a; loop-run a');
  expect([box.read('out'), modesOf(box, 'f', 'state/f.jsonl', 'out')]).toEqual(['0002\n0002\n', '664 664 664']);
});

test("a file that an edit creates outside the workspace is the operator's, and follows the umask", async () => {
  const { box, file } = await filing(
    { policy: { file_edit: { default: 'auto' } } },
    { '../site/a': '', 'notes/a': '' },
  );
  fs.writeFileSync(box.at('../plain'), '');
  for (const name of ['~/site/new.html', 'notes/new.md']) await file(fileEdit(name, '', 'Text.'));
  expect(modesOf(box, '../site/new.html', 'notes/new.md')).toBe(`${modeOf(box, '../plain')} 600`);
});

test("the next run closes an open state/, and leaves the operator's files and what a link leads to", async () => {
  const box = await openWorkspace();
  fs.symlinkSync(box.at('loopkeeper.yaml'), box.at('state/link'));
  await box.run('loop-run a --dry-run');
  expect(modeOf(box, 'state/runs.jsonl')).toBe('644');
  await box.run('loop-run a');
  expect(modesOf(box, 'state', 'state/runs.jsonl', 'state/loop.db', 'state/logs/a')).toBe('700 600 600 700');
  expect(modesOf(box, '.', 'loopkeeper.yaml')).toBe('755 644');
  fs.chmodSync(box.at('state/runs.jsonl'), 0o644);
  await box.run('loop-run a');
  expect(modeOf(box, 'state/runs.jsonl')).toBe('600');
});

test.each([
  ['chmod 750 .', '750 640'],
  ['chmod g+s state', '750 640'],
  ['chmod -R o= state; chmod -R g+w state', '770 660'],
  ['chmod 640 state/runs.jsonl', '755 640'],
])('a group that was chosen with "%s" keeps its access', async (choice, modes) => {
  const box = await openWorkspace();
  await box.shell(`${choice}; loop-run a`);
  expect(modesOf(box, 'state', 'state/runs.jsonl')).toBe(modes);
});

test.runIf(isRoot)('new files and folders go to the chosen group, but for logs and keys', async () => {
  const box = sandbox({ 'loopkeeper.yaml': '' });
  await box.shell('chgrp 4242 .; chmod 770 .; umask 022; loop-run a -- echo hi; freshness-watchdog; loopkeeper seal');
  const shared = ['state', 'state/runs.jsonl', 'state/loop.db', 'state/watchdog.tick'];
  expect(modesOf(box, ...shared, 'state/keys/private.pem')).toBe('770 660 660 660 600');
  expect(shared.map((file) => fs.statSync(box.at(file)).gid)).toEqual(Array(4).fill(4242));
});
