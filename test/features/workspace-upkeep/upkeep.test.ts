import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { DAY } from '../../../src/base/clock.ts';
import { sha256 } from '../../../src/base/text.ts';
import { withBrain } from '../../../src/features/memory/brain/open.ts';
import { archiveOldLines } from '../../../src/features/proofs/archive.ts';
import { latestCheckpoint } from '../../../src/features/proofs/checkpoints.ts';
import { seal } from '../../../src/features/proofs/seal.ts';
import { judgeText } from '../../../src/features/proofs/verdict.ts';
import { spawnLedger } from '../../../src/features/spawn/ledger.ts';
import { appendAtEnd } from '../../../src/ledger/lines.ts';
import { loadSqlite } from '../../../src/ledger/sqlite.ts';
import { backedUp, backups, bringBack, git, TO_FOLDER, TO_GIT, upkeep } from '../../support/backups.ts';
import { features } from '../../support/features.ts';
import { alter, flaws, RUNS, rechained } from '../../support/ledgers.ts';
import { decide, edit, note } from '../../support/proposals.ts';
import { sandbox, until } from '../../support/sandbox.ts';

test.each([
  ['a folder', TO_FOLDER, '../backups'],
  ['a git remote', TO_GIT, '../remote.git'],
])('a backup restored from %s passes verify and shows the same status', async (_name, config, from) => {
  const box = sandbox({
    'loopkeeper.yaml': `${config}budget: { dailyUsd: 2 }\njobs: { a: { schedule: "@daily", timeoutSeconds: 60 }, b: { timeoutSeconds: 60 } }`,
    'loops/x.md': 'A loop.\n',
    'memory/deep/crlf.md': 'One.\r\nTwo.\r\n',
    'memory/.gitattributes': '* text eol=lf\n',
    'memory/.gitignore': '*\n',
    '.auto-disabled.b': '',
  });
  git(box, 'init', '--bare', '--quiet');
  fs.utimesSync(box.at('.auto-disabled.b'), 1e9, 1e9);
  await box.seed('a', [50, { status: 'error', error: 'no' }, 55], { billing: 'api', realUsd: 0.1 });
  await box.seed('b', [1]);
  await decide(box, edit('a', 60, 90), edit('b', 60, 9000), note('n', 'Text.'));
  await box.run('freshness-watchdog');
  expect(await box.run('workspace-upkeep --quiet')).toMatchObject({ code: 0, stdout: '', stderr: '' });
  expect(await box.run(`loopkeeper restore ${from} --home ../new`)).toMatchObject({ code: 0, stderr: '' });

  expect((await box.run('loopkeeper verify --home ../new --json')).json).toMatchObject({
    ok: true,
    ledgers: { length: 4 },
  });
  const at = new Date().toISOString();
  const statusOf = async (home) => {
    const { stdout } = await box.run(`loopkeeper status --json --at ${at} --home ${home}`);
    const status = JSON.parse(stdout.replaceAll(home, 'HOME'));
    status.jobs.find(({ job }) => job === 'workspace-upkeep').lastDurationMs = 0;
    return status;
  };
  const before = await statusOf(box.home);
  expect(before).toMatchObject({ pending: { length: 2 }, pauses: { length: 1 } });
  expect(await statusOf(box.at('../new'))).toEqual(before);
  for (const file of ['loopkeeper.yaml', 'loops/x.md', 'memory/deep/crlf.md', 'state/auto-action-log.jsonl']) {
    expect(box.read(`../new/${file}`)).toBe(box.read(file));
  }
  expect(await bringBack(box, from)).toMatchObject({ written: 0, displaced: [] });
});

test('a running job comes back as cancelled, and keeps a restore out of its workspace', async () => {
  const box = sandbox({ 'loopkeeper.yaml': `${TO_FOLDER}jobs: { slow: { maxRunUsd: 0.5 } }` });
  const running = box.run('loop-run slow --', ['sh', '-c', 'touch began; while [ -e began ]; do sleep 0.1; done']);
  await until(() => box.exists('began'));
  await upkeep(box);
  await expect(bringBack(box, '../backups', { home: '.', force: true })).rejects.toThrow('a job is running');
  box.remove('began');
  await running;
  expect((await bringBack(box, '../backups')).cancelled).toEqual(['slow']);
  const ends = box.ledger('../../new/state/runs', { type: 'run.finished' });
  expect(Object.fromEntries(ends.map(({ job, status, realUsd }) => [job, [status, realUsd]]))).toEqual({
    slow: ['cancelled', 0.5],
    'workspace-upkeep': ['ok', undefined],
  });
});

test("a folder keeps the last few, and a wiped workspace does not push out the old one's", async () => {
  const { box, folder } = await backedUp();
  await upkeep(box);
  await upkeep(box);
  const kept = backups(box);
  expect([kept.length, box.exists(folder)]).toEqual([2, false]);
  box.remove('state');
  for (let i = 0; i < 3; i += 1) await upkeep(box);
  expect(backups(box)).toEqual([...kept, expect.any(String), expect.any(String)]);
  await expect(bringBack(box, '../backups')).rejects.toThrow(kept[1]);
});

test('a backup dated ahead of the clock is not taken for the newest, and leaves in its turn', async () => {
  const box = sandbox({ 'loopkeeper.yaml': TO_FOLDER });
  const backUp = async (options) => (await upkeep(box, options)).backup.savedTo[0];
  const ahead = await backUp({ now: () => Date.now() + 400 * DAY });
  expect(await bringBack(box, '../backups', { home: '../only' })).toMatchObject({ from: ahead });

  const second = await backUp();
  await expect(bringBack(box, '../backups')).rejects.toThrow(`Name one:\n${second}\n${ahead}`);
  const third = await backUp();
  expect(backups(box)).toEqual([second, third].map((folder) => path.basename(folder)));
  expect(await bringBack(box, '../backups')).toMatchObject({ from: third });
});

test('a backup killed half way does not pass for one, and the next clears it away', async () => {
  const notes = Object.fromEntries(Array.from({ length: 600 }, (_, i) => [`memory/${i}.md`, 'Text.']));
  const box = sandbox({ 'loopkeeper.yaml': TO_FOLDER, ...notes });
  fs.mkdirSync(box.at('../backups'));
  const running = box.run('workspace-upkeep');
  const watcher = fs.watch(box.at('../backups'), () => running.child.kill('SIGKILL'));
  await running;
  watcher.close();
  const [left] = backups(box);
  expect(left).toMatch(/^\.partial-/);
  await expect(bringBack(box, '../backups')).rejects.toThrow('no whole backup');
  await upkeep(box);
  expect([backups(box), box.exists('state/backup.tmp')]).toEqual([[expect.stringMatching(/^backup-/)], false]);
});

test('git gets one commit on top of another, and a branch that is not ours is left alone', async () => {
  const box = sandbox({ 'loopkeeper.yaml': TO_GIT, 'memory/a.md': 'One.\n' });
  expect((await upkeep(box)).faults).toEqual([expect.stringContaining('git ls-remote exited 128')]);
  git(box, 'init', '--bare', '--quiet');
  await upkeep(box);
  const first = git(box, 'rev-parse', 'loopkeeper-backup');
  box.remove('memory/a.md');
  await upkeep(box);
  expect(git(box, 'rev-parse', 'loopkeeper-backup^')).toBe(first);
  expect(git(box, 'ls-tree', '-r', 'loopkeeper-backup')).not.toContain('a.md');
  await bringBack(box, '../remote.git', { commit: first.slice(0, 8) });
  expect(box.read('../new/memory/a.md')).toBe('One.\n');

  git(
    box,
    'branch',
    'code',
    git(box, '-c', 'user.name=a', '-c', 'user.email=a@b', 'commit-tree', '-m', 'x', `${first}:memory`),
  );
  const refs = git(box, 'show-ref');
  box.remove('state');
  expect((await upkeep(box)).faults[0]).toContain('another workspace');
  box.write('loopkeeper.yaml', 'backup: { git: ../remote.git, branch: code }');
  expect((await upkeep(box)).faults[0]).toContain('something other than a backup');
  expect(git(box, 'show-ref')).toBe(refs);
});

test('a damaged backup restores nothing', async () => {
  const { box, folder } = await backedUp();
  const manifest = JSON.parse(box.read(`${folder}/backup.json`));
  const refused = async (files, why) => {
    box.write(`${folder}/backup.json`, JSON.stringify({ ...manifest, files }));
    await expect(bringBack(box, folder)).rejects.toThrow(why);
    expect(box.exists('../new')).toBe(false);
  };
  const [entry] = manifest.files;
  for (const name of ['../out', '/out', 'memory/../../out', '.env', 'state/write.lock', 'memory/.git/config']) {
    await refused([{ ...entry, path: name }], 'no place in a backup');
  }
  await refused([{ ...entry, path: 'memory/b.md' }], 'memory/b.md is missing');
  await refused([{ ...entry, path: 'memory/a.md' }], 'memory/a.md is not as it was');
  box.write(`${folder}/state/runs.jsonl`, '{}\n');
  await refused([{ ...entry, path: 'state/runs.jsonl', sha256: sha256('{}\n') }], 'runs.jsonl:1');
  await refused('none', 'damaged');
});

test('a newer record gives way only to --force, and is kept', async () => {
  const { box, folder } = await backedUp();
  await decide(box, note('later', 'Text.'));
  box.write('memory/a.md', 'Two.\n');
  box.write('state/runs.jsonl', box.read('state/runs.jsonl').replace('"ok"', '"no"'));
  expect((await upkeep(box)).faults[0]).toContain('was cut or edited');
  const [before, ledger] = [box.snapshot(), box.read('state/runs.jsonl')];
  await expect(bringBack(box, folder, { home: '.' })).rejects.toThrow('--force');
  await bringBack(box, folder, { home: '.', force: true, dryRun: true });
  expect(box.snapshot()).toEqual(before);

  const { keptIn } = await bringBack(box, folder, { home: '.', force: true });
  expect([box.read('memory/a.md'), box.read(`${keptIn}/memory/a.md`)]).toEqual(['One.\n', 'Two.\n']);
  expect(box.read(`${keptIn}/state/runs.jsonl`)).toBe(ledger);
  expect([box.exists('state/auto-action-log.jsonl'), box.exists(`${keptIn}/state/auto-action-log.jsonl`)]).toEqual([
    false,
    true,
  ]);
  expect(await box.run('loopkeeper verify')).toMatchObject({ code: 0, stderr: '' });
});

test('memory from outside the workspace is saved, and goes back outside only when the operator says', async () => {
  const { box, folder } = await backedUp({
    'loopkeeper.yaml': `${TO_FOLDER}memory: ../agent`,
    '../agent/b.md': 'Far.\n',
    'loops/x.md': 'x',
  });
  box.remove('../agent');
  expect((await bringBack(box, folder)).memoryExpectedAt).toBe(box.at('../agent'));
  expect([box.read('../new/memory/b.md'), box.exists('../agent')]).toEqual(['Far.\n', false]);
  await bringBack(box, folder, { memory: '../agent' });
  expect(box.read('../agent/b.md')).toBe('Far.\n');

  box.remove('../new/loops');
  fs.symlinkSync('../agent', box.at('../new/loops'));
  await expect(bringBack(box, folder, { force: true })).rejects.toThrow('symbolic link');
  expect(fs.readdirSync(box.at('../agent'))).toEqual(['b.md']);
});

test('retention takes our own old digests and pages, but not in a dry run or after a failed backup', async () => {
  const old = ['dream-digest-2026-01-30.md', 'feedback_brain_health_2026-01-01.md'];
  const kept = ['2020-01-01.md', 'dream-digest-2026-01-31.md', 'dream-digest-2020-01-01-mine.md'];
  const box = sandbox({
    'loopkeeper.yaml': TO_FOLDER,
    ...Object.fromEntries([...old, ...kept].map((name) => [`memory/${name}`, 'x'])),
  });
  const now = () => Date.parse('2026-03-02T12:00Z');
  await withBrain(await box.store(), { create: true }, async () => {});
  const brain = (await loadSqlite())(box.at('state/brain.db'));
  brain.exec("INSERT INTO catalog VALUES ('embedded', 'old', 'memory', '2020-01-01', '', '', 'held', '')");
  brain.close();
  const before = box.snapshot();
  expect(await upkeep(box, { now, dryRun: true })).toMatchObject({ removedDigests: old, prunedPages: ['old'] });
  expect(box.snapshot()).toEqual(before);

  box.write('../backups', 'A file is in the way.');
  expect(await upkeep(box, { now })).toMatchObject({ removedDigests: [], faults: { length: 1 } });
  box.remove('../backups');
  expect(await upkeep(box, { now })).toMatchObject({ removedDigests: old, prunedPages: ['old'] });
  expect(fs.readdirSync(box.at('memory')).sort()).toEqual(kept.sort());
  expect(box.finished('workspace-upkeep').map(({ status }) => status)).toEqual(['error', 'ok']);
});

test('upkeep seals once a day, and the copy that it sends checks the ledgers', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'ledgers: { sendCheckpoint: true }\nnotify: { command: cat >> ../mail }' });
  const store = await box.store();
  for (const name of features.ledgerFiles.filter((each) => !/^(checkpoints|repairs)/.test(each)))
    store.transact(() => appendAtEnd(store, box.at(`state/${name}`), { type: 'noted' }));
  const chores = [];
  for (const time of ['02T06', '02T12', '03T06'])
    chores.push(
      (await upkeep(box, { now: () => Date.parse(`2026-03-${time}:00Z`) })).chores.filter((chore) =>
        /checkpoint/.test(chore),
      ),
    );
  expect(chores.map(({ length }) => length)).toEqual([2, 0, 2]);
  expect(await judgeText(box.read('../mail'), { home: box.home, features })).toMatchObject({
    ok: true,
    copies: 2,
    keyFrom: 'workspace',
  });
});

test('upkeep archives lines once they are old enough, and only when told to', async () => {
  const box = sandbox({ 'loopkeeper.yaml': '' });
  await box.seed('a', Array(9).fill({ padding: 'x'.repeat(1 << 20) }));
  const movedAfter = async (days) =>
    (await upkeep(box, { now: () => Date.now() + days * DAY })).chores.filter((chore) => /archive/.test(chore));
  expect(await movedAfter(91)).toEqual([]);
  box.write('loopkeeper.yaml', 'ledgers: { archive: true }');
  expect(await movedAfter(89)).toEqual([]);
  expect(await movedAfter(91)).toEqual(['Moved lines 1 to 7 of runs.jsonl to 1 archive.']);
});

test("a backup has the archives and the agents' work but no key, and a restored workspace says that it has a new one", async () => {
  const work = ['reports/a/1.md', 'loops/a/notes.md', 'subagents/1/result.md', 'state/conversations/1.json'];
  const box = sandbox({
    'loopkeeper.yaml': `${TO_FOLDER}memory: .`,
    ...Object.fromEntries(work.map((file) => [file, '"Text."'])),
  });
  await box.seed('a', Array(20).fill(1));
  const store = await box.store();
  await archiveOldLines(store, box.at(RUNS), { before: Infinity, archiveBytes: 2000 });
  const [folder] = (await upkeep(box)).backup.savedTo;
  const old = latestCheckpoint(store);
  expect(fs.readdirSync(folder, { recursive: true }).filter((name) => /keys|pem/.test(name))).toEqual([]);

  const away = sandbox();
  expect(await bringBack(away, folder, { home: '.' })).toMatchObject({ missingKey: old.signer });
  expect(work.map((file) => fs.statSync(away.at(file)).mode & 0o777)).toEqual(Array(4).fill(0o600));
  expect(await flaws(away.home, [old])).toEqual([]);
  expect(seal(await away.store())).toMatchObject({ number: 2, formerSigner: old.signer, ledgers: [{ lines: 22 }] });
  expect(away.warnings).toEqual([expect.stringContaining('a new key takes over')]);
});

test('a workspace that is only behind the backup needs no force, though its lines have since been archived', async () => {
  const box = sandbox({ 'loopkeeper.yaml': TO_FOLDER });
  await box.seed('a', Array(20).fill(1));
  const standby = sandbox({ [RUNS]: box.read(RUNS) });
  await archiveOldLines(await box.store(), box.at(RUNS), { before: Infinity, archiveBytes: 2000 });
  const [folder] = (await upkeep(box)).backup.savedTo;
  expect(await bringBack(standby, folder, { home: '.' })).toMatchObject({ displaced: [] });
  expect(await flaws(standby.home)).toEqual([]);
});

test("a forced restore sets aside later archives and another record's key, and keeps the key that fits", async () => {
  const { box, folder } = await backedUp();
  const other = sandbox();
  for (const each of [box, other]) {
    await each.seed('a', Array(20).fill(1));
    const store = await each.store();
    await archiveOldLines(store, each.at(RUNS), { before: Infinity, archiveBytes: 2000 });
    seal(store);
    store.close();
    const { keptIn } = await bringBack(each, folder, { home: '.', force: true });
    expect([each.exists(`${keptIn}/state/archive/runs`), each.exists('state/keys/private.pem')]).toEqual([
      true,
      each === box,
    ]);
    expect([seal(store).ledgers, await flaws(each.home)]).toMatchObject([[{ lines: 2 }], []]);
  }
});

test('a chain that was rewritten along with its index is not sealed, and its backup is marked', async () => {
  const { box } = await backedUp();
  alter(box, (lines) => rechained(lines.map((line) => line.replace('"command":"w', '"command":"W'))));
  for (const suffix of ['', '-wal', '-shm']) box.remove(`state/loop.db${suffix}`);
  const { faults } = await upkeep(box, { now: () => Date.now() + DAY });
  expect(faults).toEqual([
    expect.stringContaining('Nothing was sealed'),
    expect.stringContaining('No sound backup is removed'),
  ]);
});

test("a spawn's old folder goes only once a backup holds it", async () => {
  const result = 'subagents/old/result.md';
  const box = sandbox({ 'loopkeeper.yaml': TO_FOLDER, [result]: 'Found.', '../backups': 'In the way.' });
  const lines = ['spawn.queued', 'spawn.done'].map((type) => ({ type, spawn: 'old', kind: 'k', summary: 'old' }));
  (await box.store({ now: () => 0 })).append(spawnLedger, ...lines);
  expect([(await upkeep(box, { now: () => 90 * DAY })).faults.length, box.exists(result)]).toEqual([1, true]);

  box.remove('../backups');
  const { chores, backup } = await upkeep(box, { now: () => 91 * DAY });
  expect([chores.at(-1), box.exists(result)]).toEqual([expect.stringContaining('results of 1 spawn'), false]);
  expect(fs.readFileSync(path.join(backup.savedTo[0], result), 'utf8')).toBe('Found.');
});
