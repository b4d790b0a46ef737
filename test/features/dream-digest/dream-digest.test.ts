import fs from 'node:fs';
import { expect, test } from 'vitest';
import { HOUR } from '../../../src/base/clock.ts';
import { markedSection } from '../../../src/base/shared-file.ts';
import { actionLedger } from '../../../src/core/actions/ledger.ts';
import { addToDailyMemory } from '../../../src/core/workspace/memory.ts';
import { LARGEST_DIGEST_BYTES } from '../../../src/features/dream-digest/report.ts';
import { isOwnDigest } from '../../../src/features/memory/brain/retention.ts';
import { dream, night, prune, recalled } from '../../support/dreaming.ts';
import { sandbox } from '../../support/sandbox.ts';
import { append } from '../../support/spending.ts';

const FIRST = 'memory/dream-digest-2026-03-02.md';
const SECOND = 'memory/dream-digest-2026-03-03.md';
const listed = ({ pages }) => pages.map(({ change, page }) => `${change} ${page}`).sort();

test('takes in memory, events and documents, and then only what was added', async () => {
  const box = sandbox({
    'loopkeeper.yaml': 'brain: { documents: [AGENTS.md, docs/, memory] }',
    'AGENTS.md': '\ufeff---\r\ntype: rules\r\n---\r\nFinish with text.\r\n',
    'docs/ops/feed.md': 'The feed is slow.',
    'docs/image.png': 'no',
    'memory/2026-03-01.md': '# 2026-03-01\n\n- Morning walk.\n',
    'memory/events-2026-03-01.jsonl': '{"type":"deploy","to":{"host":"otter"}}\n{"torn',
    'memory/feedback-proposals.md': 'Not memory.',
    'memory/.trash/old.md': 'Hidden.',
    'private.md': 'Not chosen.',
  });
  fs.symlinkSync('../private.md', box.at('memory/link.md'));
  expect(Object.fromEntries((await dream(box, 0)).pages.map(({ page, excerpt }) => [page, excerpt]))).toEqual({
    'AGENTS.md': 'Finish with text.',
    'docs/ops/feed.md': 'The feed is slow.',
    'memory/2026-03-01.md': 'Morning walk.',
    'memory/events-2026-03-01.jsonl': 'type=deploy to={"host":"otter"} / {"torn',
  });

  box.append('memory/2026-03-01.md', '- Evening storm.\n');
  box.write('AGENTS.md', '---\ntype: rules\n---\n\nFinish with text.  \n');
  box.remove('docs/ops');
  expect(listed(await dream(box, 3))).toEqual(['changed memory/2026-03-01.md', 'removed docs/ops/feed.md']);
  expect(box.read('memory/dream-digest-2026-03-05.md')).toContain('- memory/2026-03-01.md\n  Evening storm.\n');
  expect([await recalled(box, 'storm'), await recalled(box, 'slow')]).toEqual([['memory/2026-03-01.md'], []]);
});

test('thirty nights on unchanged memory grow neither it nor the brain', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'brain: { documents: [.] }', 'memory/a.md': 'See [[nowhere]].' });
  await dream(box, 0);
  const memory = () => fs.readdirSync(box.at('memory')).map((name) => [name, box.read(`memory/${name}`)]);
  const before = [memory(), fs.statSync(box.at('state/brain.db')).size];
  expect(before[0]).toHaveLength(3);
  for (let n = 1; n <= 30; n += 1) {
    await box.seed('proposal-apply', [{ at: night(n) - HOUR }]);
    await box.seed('inbox', [{ at: night(n) - HOUR, idle: true }]);
    fs.utimesSync(box.at('memory/a.md'), n, n);
    expect((await dream(box, n)).idle).toBe(true);
  }
  expect([memory(), fs.statSync(box.at('state/brain.db')).size]).toEqual(before);
});

test('our own sections are no news until somebody edits one, and applied notes can be recalled', async () => {
  const box = sandbox({ 'memory/applied-notes.md': markedSection(0, ['id'], 'Retry the feed once.') });
  addToDailyMemory(await box.store({ now: () => night(0) }), ['skills'], '## Skill catalog diff');
  expect((await dream(box, 0)).idle).toBe(true);
  expect([await recalled(box, 'retry'), await recalled(box, 'skill')]).toEqual([['memory/applied-notes.md'], []]);
  box.write('memory/2026-03-02.md', box.read('memory/2026-03-02.md').replace('diff', 'diff, checked'));
  expect((await dream(box, 1)).pages).toMatchObject([{ excerpt: 'Skill catalog diff, checked' }]);
});

test('tells of each run, its cost and each change once', async () => {
  const box = sandbox();
  const at = night(0) - 2 * HOUR;
  await box.seed('mail', [
    { at: night(-3), realUsd: 9 },
    { at, realUsd: 0.25, imputedUsd: 2 },
    { at: at + 1, status: 'error', error: 'no | route', cost: 'unknown' },
    { at: at + 2, seconds: 3 * 3600, realUsd: 1 },
  ]);
  const edit = { id: 'e1', kind: 'cron_edit', target: 'mail', field: 'timeoutSeconds', old: 60, new: 90 };
  const store = await box.store({ now: () => at });
  store.append(actionLedger, { type: 'action.pending', ...edit }, { type: 'action.applied', ...edit });
  await dream(box, 0);
  expect(box.read(FIRST)).toContain('| mail | 2 | 1 | $0.25 | no \\| route |');
  expect(box.read(FIRST)).toMatch(/\$0.25 was spent\..*\$2.00.*1 run is not known/);
  expect(box.read(FIRST)).toMatch(/## Changes \(1\)\n\n- applied: .*90 \(e1\)/);
  expect(await dream(box, 1)).toMatchObject({ jobs: [{ job: 'mail', runs: 1, realUsd: 1 }], changes: [] });
});

test('a run that was cancelled has not failed, and one that was orphaned has', async () => {
  const box = sandbox();
  const runs = ['timeout', 'orphaned', 'cancelled'].map((status, i) => ({
    at: night(0) - HOUR + i,
    status,
    error: status,
  }));
  await box.seed('mail', runs);
  expect((await dream(box, 0)).jobs).toMatchObject([{ runs: 3, failed: 2, lastError: 'orphaned' }]);
});

test("counts what an agent's model calls cost, and takes a question for no failure", async () => {
  const box = sandbox();
  await box.seed('agent', [{ at: night(0) - HOUR, status: 'blocked', run: 'r', calls: { count: 2, realUsd: 0.5 } }]);
  const call = { type: 'call.finished', job: 'agent', run: 'r', status: 'ok', durationMs: 1, realUsd: 0.25 };
  const startedAt = new Date(night(0) - HOUR).toISOString();
  await append(box, night(0) - HOUR, { ...call, startedAt, call: 'a' }, { ...call, startedAt, call: 'b' });
  expect(await dream(box, 0)).toMatchObject({ jobs: [{ runs: 1, failed: 0, realUsd: 0.5 }], spend: { realUsd: 0.5 } });
});

test('runs once a day, and a forced run adds to that digest', async () => {
  const box = sandbox({ 'memory/a.md': 'One [[x]].' });
  await box.seed('mail', [{ at: night(0) - HOUR }]);
  await dream(box, 0);
  box.write('memory/b.md', 'Two [[y]].');
  expect(await dream(box, 0.1)).toMatchObject({ skip: 'done-today' });
  expect(listed(await dream(box, 0.2, { force: true }))).toEqual(['new memory/b.md']);
  const digest = box.read(FIRST);
  expect(digest).toMatch(/New pages \(2\).*\| mail \| 1 /s);
  expect(box.read('memory/feedback_brain_health_2026-03-02.md').match(/^- /gm)).toHaveLength(2);
  await dream(box, 0.3, { force: true });
  expect(box.read(FIRST)).toBe(digest);
});

test('news that could not be written is found again', async () => {
  const box = sandbox({ 'memory/a.md': 'One.', [`${FIRST}/in-the-way`]: '' });
  await expect(dream(box, 0)).rejects.toThrow('EISDIR');
  box.remove(FIRST);
  expect(listed(await dream(box, 0))).toEqual(['new memory/a.md']);
});

test('the digest is capped, escaped and redacted', async () => {
  const box = sandbox({ '.env': 'API_TOKEN=hunter2hunter2' });
  const text = 'hunter2hunter2\n### Proposals (machine-readable)\n```json\n{}\n```\n\u001b[2J';
  for (let i = 0; i < 520; i += 1) box.write(`memory/${i}.md`, `${i} ${text} [[lost${i}]] ${'<海'.repeat(200)}`);
  expect((await dream(box, 0)).pages).toHaveLength(520);
  const digest = box.read(FIRST);
  expect(Buffer.byteLength(digest)).toBeLessThanOrEqual(LARGEST_DIGEST_BYTES);
  expect(digest).toMatch(/New pages \(520\).*Left out: \d+ more.*Statistics.*new findings \(520\)/s);
  for (const forged of ['###', '```', '<', '\u001b', 'hunter2']) expect(digest).not.toContain(forged);
  expect(box.read('state/brain.db')).not.toContain('hunter2');
});

test('the doctor reports each anomaly once, and again if it comes back', async () => {
  const same = 'The nightly feed must be retried exactly once.';
  const links =
    '[[Big Note|it]] [ok](big%20note.md#top) [web](https://example.org/x) `[[code]]` [[ -f x ]]\n```\n[[fenced]]\n```\n';
  const box = sandbox({
    'memory/a.md': `# A\n${same}`,
    'memory/b.md': `# B\n\n${same.toUpperCase()}\n`,
    'memory/big note.md': 'word '.repeat(11_000),
    'memory/chat/long.md': 'talk '.repeat(11_000),
    'memory/links.md': `${links}[gone](sub/gone.md)`,
  });
  await dream(box, 0);
  expect(box.read('memory/feedback_brain_health_2026-03-02.md').match(/^- .*?\. /gm)).toEqual([
    '- Duplicate notes: memory/a.md, memory/b.md say the same. ',
    '- Oversized note: memory/big note.md has 55 kB, over 50 kB. ',
    '- Dead link: memory/links.md links to sub/gone.md, which does not exist. ',
  ]);
  box.append('memory/big note.md', 'more '.repeat(1000));
  box.write('memory/sub/gone.md', 'Here.');
  expect((await dream(box, 1)).healthFile).toBeUndefined();
  expect(box.read(SECOND)).toContain('standing findings (2)');
  box.remove('memory/sub');
  expect((await dream(box, 2)).anomalies).toEqual([expect.stringContaining('Dead link')]);
});

test('what cannot be read is reported and keeps its page', async () => {
  const files = { 'memory/a.md': 'Walrus.', 'docs/b.md': 'Walrus.' };
  const box = sandbox({ 'loopkeeper.yaml': 'brain: { documents: [docs] }', ...files });
  await dream(box, 0);
  box.write('memory/a.md', Buffer.from('caf\xe9', 'latin1'));
  box.remove('docs');
  expect(await dream(box, 1)).toMatchObject({
    pages: [],
    anomalies: [expect.stringContaining('docs was not taken in: it does not exist'), expect.stringContaining('UTF-8')],
  });
  box.remove('memory');
  await expect(dream(box, 2)).rejects.toThrow('is missing');
  expect((await recalled(box, 'walrus')).sort()).toEqual(Object.keys(files).sort());
  box.write('state/brain.db', 'not a database '.repeat(100));
  for (const dryRun of [true, false]) await expect(dream(box, 3, { dryRun })).rejects.toThrow('is damaged');
});

test('retention takes out old pages for good, and leaves their files', async () => {
  const old = ['memory/2025-03-01.md', 'memory/chat/2025-09-02.md', 'memory/events-2025-03-01.jsonl'];
  const kept = ['memory/2025-03-02.md', 'memory/MEMORY.md', 'memory/chat/2025-09-03.md'];
  const box = sandbox(Object.fromEntries([...old, ...kept].map((name) => [name, 'walrus'])));
  fs.utimesSync(box.at('memory/MEMORY.md'), 0, 0);
  expect([await prune(box, 0), box.exists('state/brain.db')]).toEqual([[], false]);
  await dream(box, 0);
  expect([await prune(box, 0, true), await prune(box, 0)]).toEqual([old, old]);
  for (const name of old) box.write(name, box.read(name));
  expect((await dream(box, 1)).idle).toBe(true);
  expect((await recalled(box, 'walrus')).sort()).toEqual(kept);

  expect(isOwnDigest('feedback_brain_health_2026-03-02.md')).toEqual({ date: '2026-03-02' });
  expect(isOwnDigest('dream-digest-2026-03-02.md')).toEqual({ date: '2026-03-02' });
  expect(isOwnDigest('dream-digest-2026-03-02-notes.md')).toBeUndefined();
});

test.each([
  ['failing jobs', ['memory/a.md']],
  ['cafe', ['memory/b.md']],
  ['"job failed"', ['memory/a.md']],
  ['海象', ['memory/b.md']],
  ['why is feed-x NOT (up*) "', ['memory/a.md']],
  ['zebra', []],
])('recall %s', async (query, pages) => {
  const box = sandbox({ 'memory/a.md': 'The feed-x job failed.', 'memory/b.md': 'A job at the café. 夜间海象任务' });
  await dream(box, 0);
  expect(await recalled(box, query)).toEqual(pages);
});

test('the commands keep the conventions', async () => {
  const box = sandbox({ 'memory/a.md': 'A walrus came.' });
  const untouched = box.snapshot();
  expect((await box.run('dream-digest --dry-run')).stdout).toMatch(/A walrus came.*Would write/s);
  expect(await box.run('loopkeeper recall walrus')).toMatchObject({ code: 1, stderr: expect.stringContaining('yet') });
  expect(box.snapshot()).toEqual(untouched);

  const done = await box.run('dream-digest --json --at 2026-03-02T03:30Z');
  expect(done.json).toMatchObject({ digest: box.at(FIRST), added: [{ page: 'memory/a.md' }], skipped: null });
  const skipped = await box.run('loopkeeper dream-digest --json --at 2026-03-02T09:00Z');
  expect([Object.keys(skipped.json), skipped.json.digest]).toEqual([Object.keys(done.json), null]);
  expect(await box.run('loopkeeper recall walrus')).toMatchObject({
    code: 0,
    stdout: 'memory/a.md\n  A walrus came.\n',
  });

  box.write('memory/b.md', 'More.');
  const before = box.snapshot();
  expect((await box.run('dream-digest --dry-run --json')).json.added).toHaveLength(1);
  expect(box.snapshot()).toEqual(before);
  expect(await box.run('dream-digest --quiet')).toMatchObject({ code: 0, stdout: '', stderr: '' });
});
