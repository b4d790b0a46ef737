import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { slugOf } from '../../../src/features/memory/brain/gbrain/answers.ts';
import { dream, prune, recalled } from '../../support/dreaming.ts';
import { DATA, ROOT, sandbox } from '../../support/sandbox.ts';

const json = (value) => ({ stdout: JSON.stringify(value) });
const check = (name, status) => ({ name, status, message: `About ${name}.` });

/** Replies in gbrain's shapes, under the names that its captures have. */
const WRITTEN = {
  'call-get-stats': json({ page_count: 122, chunk_count: 130, embedded_count: 0, link_count: 0 }),
  'call-list-pages': json([{ slug: 'notes/alpha', title: 'Alpha' }]),
  'call-get-page': json({ slug: 'notes/alpha', compiled_truth: 'A walrus came.' }),
  'doctor-json': json({ checks: [check('pool', 'ok'), check('embeddings', 'warn')] }),
  'locked-by-serve-doctor-json': json({ checks: [check('connection', 'warn')] }),
  'locked-by-serve-stats': { exit: 1, stderr: 'Open through `gbrain serve`.' },
  'embed-stale': {},
  'embed-stale-provider-error': { exit: 1, stderr: '[embed.pages] start\nmock embedding failure' },
  'import-with-bad-file-json': {
    ...json({ imported: 4, skipped: 1, errors: 0 }),
    stderr: '  Skipped bad.md: Invalid YAML frontmatter',
  },
  'import-again-json': json({ imported: 0, skipped: 120, errors: 0 }),
  'search-json': json([{ slug: 'notes/alpha', chunk_text: 'A walrus came.' }]),
  'search-none': { stdout: 'No results.\n' },
  delete: json({ status: 'soft_deleted' }),
  'delete-missing': { exit: 1, stderr: 'Error [page_not_found]' },
};

function captured() {
  const read = (file) => fs.readFileSync(path.join(DATA, 'captures/gbrain-0.46', file), 'utf8');
  const calls = read('index.jsonl').trim().split('\n').map(JSON.parse);
  return Object.fromEntries(
    calls.map(({ name, exit, stdout, stdout_file, stderr, stderr_tail }) => [
      name,
      { exit, stdout: stdout_file ? read(stdout_file) : stdout, stderr: stderr ?? stderr_tail },
    ]),
  );
}

describe.each([['written', WRITTEN], ...(DATA ? [['captured', captured()]] : [])])('%s replies', (_name, said) => {
  function withGbrain(files = { 'memory/a.md': 'One.' }) {
    const command = [process.execPath, path.join(ROOT, 'test/support/fake-gbrain.cjs')];
    const box = sandbox({
      'loopkeeper.yaml': JSON.stringify({ brain: { gbrain: { command, secrets: ['EMBED_KEY'] } } }),
      '.env': 'EMBED_KEY=k3y-of-the-provider',
      ...files,
    });
    const usual = {
      list_pages: json([]),
      get_page: said['call-get-page'],
      get_stats: said['call-get-stats'],
      embed: said['embed-stale'],
      doctor: said['doctor-json'],
      delete: said.delete,
    };
    const answer = (replies = {}) => box.write('replies.json', JSON.stringify({ ...usual, ...replies }));
    const all = () => box.read('calls.jsonl').trim().split('\n').map(JSON.parse);
    answer();
    return { ...box, answer, all, calls: (wanted) => all().filter(({ command }) => command === wanted) };
  }

  test('one import of redacted copies, and no command that rewrites files', async () => {
    const note = '---\ntitle: a: [b\nslug: people/me\n---\nThe key is k3y-of-the-provider.';
    const box = withGbrain({ 'memory/A b.md': note, 'memory/a-b.md': 'Two.' });
    const first = await dream(box, 0);
    expect(first).toMatchObject({ brain: 'gbrain', statistics: { pages: 122 }, anomalies: [], faults: [] });
    expect(box.all().map(({ command }) => command)).toEqual(['import', 'list_pages', 'embed', 'get_stats', 'doctor']);
    const [{ args, files, key }] = box.calls('import');
    expect(Object.keys(files)).toHaveLength(2);
    expect(files[`${slugOf('memory/A b.md')}.md`]).toMatch(/^---\ntitle: "memory\/A b.md"\n---\n.*\[redacted\]/s);
    expect([key, fs.existsSync(args[1])]).toEqual(['k3y-of-the-provider', false]);
    expect(JSON.stringify(box.all().map((call) => call.args))).not.toContain(box.home);
    expect(box.read('memory/A b.md')).toBe(note);

    expect((await dream(box, 1)).idle).toBe(true);
    expect(box.calls('import')).toHaveLength(1);
  });

  test("only changes in the doctor's report are anomalies, and a locked brain is no cure", async () => {
    const box = withGbrain();
    await dream(box, 0);
    box.answer({ doctor: said['locked-by-serve-doctor-json'] });
    expect(await dream(box, 1)).toMatchObject({ anomalies: [], faults: [expect.stringContaining('gbrain serve')] });
    const checks = [
      ...JSON.parse(said['doctor-json'].stdout).checks,
      check('locks', 'warn'),
      check('embeddings', 'fail'),
    ];
    box.answer({ doctor: { ...json({ checks }), exit: 1 } });
    await dream(box, 2);
    expect(box.read('memory/feedback_brain_health_2026-03-04.md').match(/^- .*/gm)).toEqual([
      "- gbrain's check locks warns: About locks.",
      "- gbrain's check embeddings fails: About embeddings.",
    ]);
  });

  test('a page that import skips with exit 0 is reported, and offered again', async () => {
    const box = withGbrain(Object.fromEntries([...'abcde'].map((name) => [`memory/${name}.md`, name])));
    const reply = said['import-with-bad-file-json'];
    box.answer({ import: { ...reply, stderr: reply.stderr.replace('bad.md', `${slugOf('memory/c.md')}.md`) } });
    const first = await dream(box, 0);
    expect(first.pages).toHaveLength(4);
    expect(first.anomalies).toEqual([expect.stringContaining('would not take memory/c.md: Invalid YAML')]);
    box.answer();
    expect((await dream(box, 1)).pages).toMatchObject([{ page: 'memory/c.md', change: 'new' }]);
  });

  test('a failed import loses nothing, and a failed embedding still gives the digest', async () => {
    const box = withGbrain();
    box.answer({ import: said['locked-by-serve-stats'] });
    await expect(dream(box, 0)).rejects.toThrow(/gbrain import exited 1: .*gbrain serve/);
    box.answer({ import: said['import-again-json'] });
    await expect(dream(box, 0)).rejects.toThrow('did not account for all of 1 page');
    expect(fs.readdirSync(box.at('memory'))).toEqual(['a.md']);
    box.answer({ embed: said['embed-stale-provider-error'] });
    expect((await dream(box, 0)).faults).toEqual([expect.stringContaining('mock embedding failure')]);
    expect(box.read('memory/dream-digest-2026-03-02.md')).toMatch(/memory\/a.md.*What failed tonight/s);
    expect(box.finished('dream-digest').map(({ status }) => status)).toEqual(['error', 'error', 'error']);
  });

  test("other writers' pages are news, and recall searches gbrain", async () => {
    const box = withGbrain({});
    const ours = { slug: slugOf('memory/a.md'), title: 'memory/a.md', chunk_text: 'One.' };
    const plus = (reply) => json([ours, JSON.parse(reply.stdout)[0]]);
    box.answer({ list_pages: plus(said['call-list-pages']), search: plus(said['search-json']) });
    expect((await dream(box, 0)).pages).toMatchObject([
      { page: 'notes/alpha', excerpt: expect.stringContaining('walrus') },
    ]);
    expect(await recalled(box, '--walrus')).toEqual(['memory/a.md', 'notes/alpha']);
    expect(box.calls('search')[0].args[1]).toBe('walrus');
    box.answer({ search: said['search-none'] });
    expect(await recalled(box, 'zzz')).toEqual([]);
  });

  test('retention deletes our old pages, and a dry run deletes and imports nothing', async () => {
    const box = withGbrain({ 'memory/2024-01-01.md': 'Old.', 'memory/2026-03-01.md': 'New.' });
    await dream(box, 0, { dryRun: true });
    expect([...box.calls('import'), ...box.calls('embed')]).toEqual([]);
    await dream(box, 0);
    expect([await prune(box, 0, true), box.calls('delete')]).toEqual([['memory/2024-01-01.md'], []]);
    box.answer({ delete: said['locked-by-serve-stats'] });
    await expect(prune(box, 0)).rejects.toThrow('gbrain delete exited 1');
    box.answer({ delete: said['delete-missing'] });
    expect(await prune(box, 0)).toEqual(['memory/2024-01-01.md']);
    expect(box.calls('delete').at(-1).args).toEqual(['delete', slugOf('memory/2024-01-01.md')]);
    expect(await prune(box, 0)).toEqual([]);
  });
});
