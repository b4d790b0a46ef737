import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { DAY } from '../../../src/base/clock.ts';
import { actionLedger } from '../../../src/core/actions/ledger.ts';
import { selfImprove } from '../../../src/features/self-improve/improve.ts';
import { findStale, findStaleLines } from '../../../src/features/stale/stale.ts';
import { sandbox } from '../../support/sandbox.ts';

const NOW = Date.parse('2026-03-16T12:00Z');

/** `found` has each finding as `file:line class`. `prepare` may change the folder before the audit. */
async function audit(files, stale, prepare) {
  const box = sandbox({ ...files, ...(stale && { 'loopkeeper.yaml': JSON.stringify({ stale }) }) });
  const store = await box.store({ now: () => NOW });
  await prepare?.(box, store);
  const result = await findStale(store);
  const found = result.findings.map((each) => `${path.relative(box.home, each.file)}:${each.line} ${each.class}`);
  return { ...result, box, store, found, said: result.findings.map(({ message }) => message).join('\n') };
}

const age = (file, ms) => (box) => fs.utimesSync(box.at(file), new Date(NOW - ms), new Date(NOW - ms));

describe('dead pointers', () => {
  const TREE = { 'docs/here.md': '', 'app/src/lib/db.ts': '', 'docs/a b.md': '' };

  test('are found however a path is cited', async () => {
    const lines = [
      'See `docs/gone.md` and `docs/gone.md`.',
      'The schema is in db/schema.sql.',
      '[The guide](guide.md#start)',
      '[`docs/here.md`](docs/there.md "title")',
      '[guide]: docs/guide.md',
      'Run `./scripts/deploy.sh --prod` first.',
      'Run `python3 tools/sync.py`.',
      '| Hooks | `docs/hooks/` |',
      'Read ORIENTATION.md first.',
      'It fails at `app/src/main.ts:12`.',
      '@docs/missing.md',
      '- rules: @./rules',
      '**@~/private.md**',
    ];
    const { found } = await audit({ ...TREE, 'CLAUDE.md': lines.join('\n') });
    expect(found).toEqual(lines.map((_, i) => `CLAUDE.md:${i + 1} dead_pointers`));
  });

  test('are not found in what only looks like a path', async () => {
    const text = `---
see: docs/gone.md
---
There: \`docs/here.md#top\`, lib/db.ts, \`src/lib/db\`, [b](docs/a%20b.md), [c](/docs/here.md), @docs/a\\ b.md and @docs/here.md.
https://example.com/a/b.md, example.com/a.html, [x](https://a.example/b.md), [y](mailto:a@b.md), [z](#top), [i](../../issues)
\`docs/*.md\`, \`docs/**/x.ts\`, \`docs/{a,b}.md\`, \`docs/<name>.md\`, \`docs/[id].md\`, \`$HOME/a/b.md\`, \`docs/.../a.md\`
\`path/to/file.md\`, \`docs/YYYY-MM-DD.md\`, \`docs/foo.md\`, \`app/MyButton.tsx\`, \`docs/NAME/plan.md\`, \`docs/feature-name.md\`
and/or, CI/CD, Node.js/Next.js, \`owner/repo\`, \`docs/examples\`, \`thread/read\`, \`application/json\`, \`.ts\`/\`.tsx\`
\`/api/v1/users\`, \`/openapi/v1.json\`, \`/compact\`, \`~/.config/tool/config.toml\`, \`../sibling/README.md\`
@types/node, @octocat, me@example.md, \`@docs/gone.md\`, @/lib/gone.ts, each skill has a SKILL.md
\`dist/index.js\`, \`node_modules/a/b.js\`
Create \`docs/adr.md\`. Name it well, e.g. \`docs/retry.md\`. Read \`docs/local.md\` if it exists.
Track your checks in \`memory/state.json\`. Never commit \`config/secrets.json\`. The default is \`./config/tool.json\`.
For a decision, create
\`docs/wrapped.md\`. Then read \`docs/own.md\`
if it exists.
\`docs/gone.md\` <!-- stale: ignore -->
<!--
@docs/gone.md
-->
- \`\`\`sh
  cat docs/gone.md @docs/gone.md
  \`\`\`

Indented:

    cat docs/gone.md
`;
    expect((await audit({ ...TREE, 'CLAUDE.md': text })).said).toBe('');
  });

  test.each([
    ['With `dir: ~/.tool` it reads `cron/jobs.json`.', 0],
    ['It reads conf/site.yaml\nunder /etc/shop.', 0],
    ['An editor loads `.editor/rules.md`.', 0],
    ['See `.editor/rules.md`.', 1],
    ['CI is `.github/gone.yml`.', 1],
    ['`docs/gone.md` explains `~/.tool`.', 1],
    ['It lives in `~/.tool`. The schema is db/schema.sql.', 1],
    ['`~/.tool/a.toml` and `/api/users` use db/schema.sql.', 1],
  ])("are told from another program's paths: %j has %i", async (text, times) => {
    expect((await audit({ ...TREE, '.github/ci.yml': '', 'CLAUDE.md': text })).found).toHaveLength(times);
  });

  test("are not looked for in a folder whose name only starts like the project's", async () => {
    const files = { '../.shop/CLAUDE.md': '~/.shop-old/gone.md\n\n~/.shop/gone.md', '../.shop-old/a.md': '' };
    expect((await audit(files, { paths: '~/.shop' })).findings.map(({ line }) => line)).toEqual([3]);
  });

  test('take no cue from another item, paragraph or sentence', async () => {
    const text = '- Create it\n- `docs/a.md`\n- optional\n\nIf so\n\n`docs/b.md`\n# New\n`docs/c.md`.\nOptional.';
    expect((await audit({ 'CLAUDE.md': text })).findings.map(({ line }) => line)).toEqual([2, 7, 9]);
  });

  test('leave out what git or the config ignores', async () => {
    const files = { 'AGENTS.md': '`data/a.csv`\n`logs/a.txt` @logs/b.md\n`docs/a.md`', '.gitignore': 'data/' };
    const init = (box) => execFileSync('git', ['init', '-q'], { cwd: box.home, env: box.env });
    expect((await audit(files, { ignore: '^logs/' }, init)).found).toEqual(['AGENTS.md:3 dead_pointers']);
  });

  test.each([
    ['memory/now.md', 21 * DAY - 1000, undefined, 0],
    ['memory/now.md', 21 * DAY, undefined, 1],
    ['memory/2026-01-01.md', 60 * DAY, undefined, 0],
    ['memory/cache.py', 60 * DAY, undefined, 0],
    ['docs/now.md', 60 * DAY, undefined, 0],
    ['data/now.json', 3 * DAY, { workingMemory: 'data', idleDays: 3 }, 1],
  ])('%s, untouched for %i ms under %j, is stale %i times', async (file, ms, settings, times) => {
    const { found } = await audit({ 'CLAUDE.md': `Keep \`${file}\` current.`, [file]: '' }, settings, age(file, ms));
    expect(found).toHaveLength(times);
  });
});

describe('imports', () => {
  test('are followed from their own file, through cycles and links, each once', async () => {
    const files = {
      'CLAUDE.md': '@docs/a.md @AGENTS.md',
      'docs/a.md': '@b.md',
      'docs/b.md': '@../CLAUDE.md\n@a.md\n@c.md',
    };
    const result = await audit(files, undefined, (box) => fs.symlinkSync('CLAUDE.md', box.at('AGENTS.md')));
    expect([result.found, result.bytes]).toEqual([['docs/b.md:3 dead_pointers'], Object.values(files).join('').length]);
    expect(result.cycles.map(({ target }) => target).sort()).toEqual(['../CLAUDE.md', 'AGENTS.md', 'a.md']);
  });

  test.each([
    [4, []],
    [5, ['4.md:1 dead_pointers']],
  ])('at %i hops give %j', async (hops, found) => {
    const chain = Array.from({ length: hops }, (_, i) => [`${i + 1}.md`, i + 1 < hops ? `@${i + 2}.md` : '']);
    expect((await audit({ 'CLAUDE.md': '@1.md', ...Object.fromEntries(chain) })).found).toEqual(found);
  });

  test('include standing rules, and neither scoped rules nor the contents of data', async () => {
    const dead = '@gone.md';
    const files = {
      '.claude/rules/a/b.md': dead,
      '.claude/rules/c.md': `---\npaths: src/**\n---\n${dead}`,
      'CLAUDE.md': '@a.json',
      'a.json': dead,
    };
    expect((await audit(files)).found).toEqual(['.claude/rules/a/b.md:1 dead_pointers']);
  });

  test('keep their line numbers with a BOM and CRLF, and one that is not UTF-8 is named', async () => {
    const { found, said } = await audit({
      'CLAUDE.md': '\ufeff@a.md\r\n\r\n@b.md\r\n',
      'a.md': Buffer.from('é', 'utf16le'),
    });
    expect([found, said]).toEqual([
      ['CLAUDE.md:1 dead_pointers', 'CLAUDE.md:3 dead_pointers'],
      expect.stringContaining('not UTF-8'),
    ]);
  });
});

test.each([
  ['## Now (refreshed 2026-03-02)', ''],
  ['## Now (refreshed 2026-03-01)', 'over 14 days'],
  ['**Focus** (Refreshed: 2026/3/1 by the night job) is speed.', 'on 2026-03-01'],
  ['## Status (as of 2026-01-01)', 'over 14 days'],
  ['We left Redis (as of 2025-01-01).', ''],
  ['Tokens (refreshed nightly), (refreshed YYYY-MM-DD), `(refreshed 2020-01-01)`', ''],
  ['## Now (refreshed 2026-03-17)', ''],
  ['## Now (refreshed 2026-03-18)', 'in the future'],
  ['## Now (refreshed 2026-02-30)', 'not a date'],
  ['## Now (refreshed 03/02/2026)', 'not a date'],
])('on 16 March, %s gives "%s"', async (line, said) => {
  expect((await audit({ 'CLAUDE.md': line })).said).toEqual(said ? expect.stringContaining(said) : '');
});

test.each([
  [40_000, []],
  [40_001, ['big.md:3 ambient_size']],
])('%i bytes with imports give %j, and another agent is counted apart', async (bytes, found) => {
  const files = { 'CLAUDE.md': '@big.md\n', 'big.md': `é\n\n${'x'.repeat(bytes - 12)}`, 'AGENTS.md': 'x'.repeat(100) };
  expect(await audit(files)).toMatchObject({ bytes, found });
});

test('an open entry that points at a shipped proposal or an applied action is found, and no other', async () => {
  const text = `## Systemic issues
| Issue | Fix |
| --- | --- |
| Slow feed | [retry](proposals/P-1-retry.md) |
| Lost mail | P-2, not yet shipped |
| Big logs | P-3 |
| Timeouts | 0123456789ab |
| ~~Old~~ | P-1 |
| Fixed in March | P-1 |
### Resolved
- P-1
## Design
- See proposals/P-1-retry.md
- [ ] finish \`proposals/P-4.md\`
- [x] finish P-1
`;
  const proposals = {
    'proposals/P-1-retry.md': '# Retry\n\n**Status:** ✅ SHIPPED 2026-03-01',
    'proposals/P-2-mail.md': '---\nstatus: shipped\n---\n',
    'proposals/P-3-logs.md': '# Logs\nStatus: not shipped\n\n- SHIPPED: the first half',
    'proposals/P-4.md': '# Cache [SHIPPED]',
  };
  const apply = (_box, store) =>
    store.append(actionLedger, {
      type: 'action.applied',
      id: '0123456789ab',
      kind: 'memory',
      target: 'a',
      by: 'policy',
    });
  const { found } = await audit({ 'CLAUDE.md': text, ...proposals }, undefined, apply);
  expect(found).toEqual([4, 5, 7, 14].map((line) => `CLAUDE.md:${line} shipped_but_listed`));
});

test.each([
  [{ says: 'gate is (\\w+)', command: 'echo OPEN' }, ''],
  [{ says: 'gate is (\\w+)', command: 'echo closed' }, 'This says "gate is open", but its source says "closed"'],
  [{ says: 'gate is (\\w+)', file: 'a.json', key: 'gates.0.state' }, 'its source says "closed"'],
  [{ says: 'gate is (\\w+)', file: 'a.json', key: 'gate' }, 'has no key gate'],
  [{ says: 'Node (\\d+)', file: 'a.json', finds: 'v(\\d+)' }, ''],
  [{ says: 'Node (\\d+)', file: 'a.json', finds: 'w(\\d+)' }, 'cannot be checked'],
  [{ says: 'Node (\\d+)', file: 'a.json', finds: 'v(\\d+)', maxAgeHours: 23 }, 'is itself stale'],
  [{ says: 'gate is open', command: 'true' }, ''],
  [{ says: 'gate is open', command: 'false' }, 'but its command exited 1'],
  [{ says: 'gate is open', command: 'no-such-program' }, 'cannot be checked: its command exited 127'],
  [{ says: 'gate is open', file: 'a.json', key: 'ok' }, 'has ok: false'],
  [{ says: 'gate is open', file: 'gone' }, 'gone does not exist'],
  [{ says: 'gate is open' }, 'needs either a file or a command'],
  [{ says: 'never said', command: 'false' }, ''],
])('the claim %j gives "%s"', async (claim, said) => {
  const files = {
    'CLAUDE.md': 'The gate is **open**, on Node 20.',
    'a.json': '{"gates": [{"state": "closed"}], "node": "v20", "ok": false}',
  };
  const result = await audit(files, { claims: { a: claim } }, age('a.json', DAY));
  expect(result.said).toEqual(said ? expect.stringContaining(said) : '');
});

test('the claims about one project are not held against another', async () => {
  const files = { 'shop/CLAUDE.md': 'It runs on Node 18.', 'blog/CLAUDE.md': 'It runs on Node 18.' };
  const { store, found } = await audit(files, {
    paths: 'shop',
    claims: { a: { says: 'Node (\\d+)', command: 'echo 20' } },
  });
  const foundIn = async (each) => (await findStale(store, { paths: [each] })).findings.length;
  expect([found.length, await foundIn('shop/CLAUDE.md'), await foundIn('blog')]).toEqual([1, 1, 0]);
});

test('the nightly findings reach self-improve, until they are put right', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'stale: { paths: shop }', 'shop/CLAUDE.md': '@gone.md' });
  const store = await box.store({ now: () => NOW });
  const night = () => findStaleLines(store);
  expect(await night()).toEqual([expect.stringContaining('1 stale line')]);
  expect((await selfImprove(store, true)).brief.text).toMatch(/stale instruction: \S+shop\/CLAUDE.md:1: dead_pointers/);
  box.write('shop/gone.md', '');
  expect([await night(), (await selfImprove(store, true)).idle]).toEqual([[], true]);
});

test('at night a folder without instructions is passed over, and only a path that is not there is a fault', async () => {
  const night = async (stale) =>
    findStaleLines(await sandbox({ 'loopkeeper.yaml': `stale: ${stale}`, 'shop/CLAUDE.md': '@gone.md' }).store());
  const passedOver = expect.stringContaining('has no CLAUDE.md or AGENTS.md');
  expect(await night('{ refreshDays: 7 }')).toEqual([passedOver]);
  expect(await night('{ paths: [., shop] }')).toEqual([passedOver, expect.stringContaining('1 stale line')]);
  await expect(night('{ paths: shoq }')).rejects.toThrow('There is no file or folder');
});

test('the command needs no workspace and makes none, and a dry run records nothing', async () => {
  const box = sandbox({ 'shop/CLAUDE.md': '# Shop\n@gone.md', 'shop/fine/AGENTS.md': 'Be brief.' });
  const stale = (flags = '', cwd = 'shop') =>
    box.run(`loopkeeper stale${flags}`, { cwd: box.at(cwd), env: { LOOPKEEPER_HOME: '' } });
  const before = box.snapshot();
  const results = await Promise.all([stale(), stale(' --json'), stale(' fine --quiet'), stale('', '.')]);
  expect(results.map(({ code }) => code)).toEqual([1, 1, 0, 2]);
  expect(results[0].stdout).toMatch(
    /^CLAUDE.md:2: dead_pointers: The import @gone.md does not exist.\n1 finding in 1 file/,
  );
  expect(results[1].json.findings).toMatchObject([{ class: 'dead_pointers', file: 'CLAUDE.md', line: 2 }]);
  expect([results[2].stdout + results[2].stderr, box.snapshot()]).toEqual(['', before]);

  box.write('shop/loopkeeper.yaml', '');
  await stale(' --dry-run');
  expect(box.exists('shop/state')).toBe(false);
  expect([(await stale(' --json')).json.recorded, box.exists('shop/state/stale.json')]).toEqual([true, true]);
});

test.each([
  ['## Add a provider\n\n1. Put it in `src/providers/acme.ts`.', 0],
  ['## Adding a provider\n\n### Steps\n\n- `src/providers/acme.ts` holds it.', 0],
  ['To add a provider:\n\n1. `src/providers/acme.ts` holds it.', 0],
  ['Add `src/providers/acme.ts` for it.', 0],
  ['The schema is in `src/schema.ts` in the backend repo.', 0],
  ['In the `acme/server` repository, `src/schema.ts` has the types.', 0],
  ['The types come from `src/schema.ts` of https://github.com/acme/server.', 0],
  ['## Related repositories\n\n- server: `src/schema.ts` has the types.', 0],
  ['The server is in the backend repo. Its types are in `src/schema.ts`.', 0],
  ['The server is in the backend repo.\nSee `src/schema.ts`.', 0],
  ['The server is in the backend repo. Here, `src/gone.ts` calls it.', 1],
  ['## Making a provider\n\n- `src/providers/acme.ts` holds it.', 0],
  ['Suppose `src/billing.ts` fails.', 0],
  ['## Avoid\n\n- `src/utils.ts`', 0],
  ['**Dropped:**\n\n- `src/utils.ts`', 0],
  ['These were removed:\n\n- `src/utils.ts`', 0],
  ['It starts in `src/here.js`, or `./here.js`.', 0],
  ['It starts in `src/gone.js`.', 1],
  ['## Add a provider\n\nSee `src/providers/gone.ts`.', 1],
  ['## Add a provider\n\nBe brief.\n\n## Layout\n\n- `src/gone.ts` has the types.', 1],
  ['To add one:\n\n1. Ask.\n\nThe types are in `src/gone.ts`.', 1],
  ['## Repository layout\n\nIn this repo, `src/gone.ts` has the types.', 1],
])('a path to make, or in another repository, is no finding: %j', async (text, count) => {
  expect((await audit({ 'CLAUDE.md': `# New shop\n\n${text}`, 'src/here.ts': '' })).findings).toHaveLength(count);
});

test("a file of a package that the project uses is not the project's", async () => {
  const files = { 'CLAUDE.md': '`lodash/fp.js`\n\n`lib/fp.js`', 'package.json': '{"dependencies": {"lodash": "4"}}' };
  expect((await audit(files)).found).toEqual(['CLAUDE.md:3 dead_pointers']);
});

describe('in a git repository', () => {
  const held = ['`src/old.ts`', '`src/old.js`', '`lib/moved.ts`', '`src/lib/`', '[a](src/old.ts)', '`src/last.ts`'];
  const lines = [...held, '@never.md', '`src/acme.ts`', '[a](docs/never.md)', '`rc/old.ts`'];
  const files = {
    'shop/CLAUDE.md': lines.join('\n\n'),
    'shop/src/old.ts': 'a',
    'shop/src/lib/moved.ts': 'b',
    'shop/src/last.ts': 'c',
  };
  const history = (then) => (box) => {
    const script = `commit() { git add -A; git -c user.name=a -c user.email=a@example.com commit -qm a; }
      git init -q; commit; rm src/old.ts; mv src/lib/moved.ts src; rmdir src/lib; commit; rm src/last.ts; ${then}`;
    execFileSync('sh', ['-ec', script], { cwd: box.at('shop'), env: box.env });
  };

  test('only a path that the history held is stale, and an import that fails', async () => {
    const { findings } = await audit(files, { paths: 'shop' }, history(''));
    expect(findings.map(({ line }) => lines[(line - 1) / 2])).toEqual([...held, '@never.md']);
  });

  test('a shallow clone has no history to go by', async () => {
    const { said } = await audit(files, { paths: 'copy' }, history('git clone -q --depth 1 "file://$PWD" ../copy'));
    expect(said).toContain('src/old.ts does not exist');
  });
});
