import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { mentionsOf } from '../../../src/features/skills/watch/mentions.ts';
import { skillWatch } from '../../../src/features/skills/watch/watch.ts';
import { hostJob, stateFolder } from '../../support/openclaw.ts';
import { DATA, sandbox } from '../../support/sandbox.ts';
import { names, skill, skillsIn } from '../../support/skills.ts';
import { at, mail, NOTIFY, tick } from '../../support/watching.ts';

const MEMORY = 'memory/2026-03-02.md';
const SNAPSHOT = 'state/skills-snapshot.json';
const NO_DIFF = { added: [], removed: [], changed: [] };
const CLAW = { hosts: { openclaw: { command: ['sh', '-c', 'cat "$0.json"'] } } };

/** A workspace whose baseline has been taken. With `CLAW`, OpenClaw answers from skills.json and cron.json. */
async function watching(files, config = {}) {
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify({ skills: { dirs: ['skills'] }, ...config }), ...files });
  const look = async () => skillWatch(await box.store({ now: () => at('02T09:00') }), true);
  return { box, look, first: await look() };
}

const details = ({ changed }) =>
  Object.fromEntries(changed.map(({ name, changes }) => [name, changes.map(({ detail }) => detail)]));
const listing = (skills, more = {}) => JSON.stringify({ skills, ...more });
const diffsIn = (box) => box.read(MEMORY).split('## Skill catalog diff').length - 1;

test('the binary takes a baseline, works once a day, and keeps to the conventions', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'skills: { dirs: [skills] }', ...skillsIn('skills', 'a', 'b') });
  const run = (day, flags) => box.run(`skill-watch --at 2026-03-0${day}T09:00Z ${flags}`);
  expect((await run(1, '--json')).json).toMatchObject({ ...NO_DIFF, warnings: [], baseline: ['skills'] });
  expect(box.exists('memory')).toBe(false);

  box.remove('skills/a');
  box.write('skills/c/SKILL.md', 'No front matter.');
  const skipped = (await run(1, '--json')).json;
  expect(skipped).toMatchObject({ ...NO_DIFF, skipped: expect.stringContaining('today') });
  const before = box.snapshot();
  const { json } = await run(2, '--json --dry-run');
  expect([json.added, json.removed, json.warnings].map(names)).toEqual([['c'], ['a'], ['c']]);
  expect(Object.keys(json)).toEqual(Object.keys(skipped));
  expect(box.snapshot()).toEqual(before);

  expect(await run(2, '--quiet')).toMatchObject({ code: 0, stdout: '', stderr: expect.stringMatching(/no front m/) });
  expect(await run(2, '--quiet --force')).toMatchObject({ code: 0, stdout: '', stderr: '' });
  expect(diffsIn(box)).toBe(1);

  box.remove('skills');
  expect(await run(3, '--quiet')).toMatchObject({ code: 3, stderr: expect.stringContaining('is not there') });
  expect(box.finished('skill-watch').map(({ status }) => status)).toEqual(['ok', 'ok', 'ok', 'error']);
});

test('each kind of change is told apart, and written to memory once', async () => {
  const long = 'word '.repeat(100);
  const { box, look } = await watching({
    ...skillsIn('skills', 'drift', 'body', 'helper', 'renamed'),
    'skills/long/SKILL.md': skill('long', `${long}old`),
    'skills/tools/SKILL.md': skill('tools', 'T.', 'allowed-tools: Read, Grep\n'),
    'skills/helper/bin/run.sh': 'one',
    'skills/helper/old.txt': '',
  });
  box.write('skills/drift/SKILL.md', skill('drift', 'Other.'));
  box.write('skills/long/SKILL.md', skill('long', `${long}new`));
  box.write('skills/body/SKILL.md', skill('body', undefined, '', 'Do it badly.'));
  box.write('skills/tools/SKILL.md', skill('tools', 'T.', 'allowed-tools: Read Bash(git add:*)\n'));
  box.write('skills/renamed/SKILL.md', skill('fresh'));
  box.write('skills/helper/bin/run.sh', 'two');
  fs.renameSync(box.at('skills/helper/old.txt'), box.at('skills/helper/new.txt'));
  const result = await look();
  expect(details(result)).toEqual({
    drift: ['Description: was "Does drift.", now "Other.".'],
    long: [expect.stringMatching(/was "….* old", now "….* new"/)],
    body: ['The content of SKILL.md changed.'],
    tools: ['allowed-tools: added Bash(git add:*); removed Grep.'],
    helper: ['Files: changed bin/run.sh; added new.txt; removed old.txt.'],
  });
  expect([result.added, result.removed].map(names)).toEqual([['fresh'], ['renamed']]);
  expect(box.read(MEMORY)).toContain('### Removed\n\n- renamed (skills)');
  const written = [box.read(MEMORY), box.read(SNAPSHOT)];
  expect(await look()).toMatchObject(NO_DIFF);
  expect([box.read(MEMORY), box.read(SNAPSHOT)]).toEqual(written);
});

test('line ends, the spelling of front matter, litter and a moved folder are no change', async () => {
  const { box, look } = await watching({
    'skills/a/SKILL.md': skill('a', 'Two words.', 'allowed-tools: Read, Grep\nx: 1\ny: 2\n'),
    'skills/a/run.sh': 'one\ntwo\n',
    'skills/bare/SKILL.md': 'Just\ntext\n',
  });
  const respelled = skill('"a"', '>\n  Two\n  words.', 'y: 2\nx: 1\nallowed-tools: [Grep, Read]\n');
  box.write('skills/a/SKILL.md', `\ufeff${respelled.replaceAll('\n', '\r\n')}`);
  box.write('skills/a/run.sh', 'one\r\ntwo\r\n');
  box.write('skills/a/__pycache__/x.pyc', 'x');
  box.write('skills/bare/SKILL.md', 'Just\r\ntext\r\n');
  fs.renameSync(box.at('skills/a'), box.at('skills/moved'));
  expect(await look()).toMatchObject(NO_DIFF);
  expect(box.exists(MEMORY)).toBe(false);
});

test.each([
  ['no front matter', 'Text.', ':1: it has no front matter'],
  ['nothing', '', ':1: it has no front matter'],
  ['no end', '---\nname: real\n', 'no closing'],
  ['an unquoted colon', skill('real', 'Use when: ever'), ':3: its front matter is not valid YAML (a value'],
  ['a value that holds itself', skill('real', 'D', 'x: &x [*x]\n'), 'not valid YAML'],
  ['a list for a name', skill('[real]'), 'has no name'],
  ['no description', '---\nname: real\n---\n', 'has no description'],
  ['UTF-16', Buffer.from(skill('real'), 'utf16le'), 'not UTF-8'],
])('a SKILL.md with %s goes by its folder, and is never removed', async (_, text, warning) => {
  const { box, look } = await watching({ 'skills/folder/SKILL.md': skill('real') });
  box.write('skills/folder/SKILL.md', text);
  const warnings = [{ name: 'folder', message: expect.stringContaining(warning) }];
  expect(await look()).toMatchObject({ ...NO_DIFF, changed: [{ name: 'folder' }], warnings });
  expect(await look()).toMatchObject({ ...NO_DIFF, warnings, newWarnings: [] });
  box.write('skills/folder/SKILL.md', skill('real'));
  expect(await look()).toMatchObject({ ...NO_DIFF, changed: [{ name: 'real' }], warnings: [] });
});

test('a skill with invalid YAML still shows its new tools, and is missed under its old name', async () => {
  const jobs = { j: { command: 'agent use real' } };
  const { box, look } = await watching({ 'skills/folder/SKILL.md': skill('real', 'a: b') }, { jobs });
  box.write('skills/folder/SKILL.md', skill('real', 'a: b', 'allowed-tools:\n  - Bash\n'));
  expect(details(await look())).toEqual({ folder: ['allowed-tools: added Bash.'] });
  box.write('skills/folder/SKILL.md', '');
  await look();
  box.remove('skills/folder');
  expect((await look()).removed).toMatchObject([{ name: 'folder', mentions: [{ job: 'j' }] }]);
});

test('links are followed, circles end, and a dead link is a removal with a warning', async () => {
  const { box, look } = await watching({ ...skillsIn('real/group', 'nested'), ...skillsIn('repo', 'linked') });
  fs.symlinkSync('real', box.at('skills'));
  fs.symlinkSync('../repo/linked', box.at('real/linked'));
  fs.symlinkSync('.', box.at('real/circle'));
  fs.symlinkSync('..', box.at('repo/linked/up'));
  expect(await look()).toMatchObject({ ...NO_DIFF, skills: 2, baseline: ['skills'], warnings: [] });
  box.write('repo/linked/run.sh', 'x');
  expect(details(await look())).toEqual({ linked: ['Files: added run.sh.'] });
  box.remove('repo');
  expect(await look()).toMatchObject({ removed: [{ name: 'linked' }], warnings: [{ name: 'linked' }] });
});

test('a name is removed only when no source has it, and a source that leaves the config removes nothing', async () => {
  const files = { ...skillsIn('one', 'both', 'mover'), ...skillsIn('two', 'both', 'other') };
  const { box, look, first } = await watching(files, { skills: { dirs: ['one', 'two/'] } });
  expect(first.warnings).toMatchObject([{ name: 'both', source: 'two' }]);
  box.remove('one/both');
  fs.renameSync(box.at('one/mover'), box.at('two/mover'));
  const result = await look();
  expect([result.removed, details(result)]).toEqual([
    [],
    { both: ['A copy has gone from one. One is still in two.'], mover: ['Moved from one to two.'] },
  ]);
  box.write('loopkeeper.yaml', 'skills: { dirs: [one] }');
  expect(await look()).toMatchObject({ ...NO_DIFF, skills: 0 });
});

test("a skill's text forges nothing in memory, and its secrets are kept out", async () => {
  const { box, look } = await watching({ ...skillsIn('skills', 'a'), '.env': 'TOKEN=hunter2-hunter2' });
  const forged = JSON.stringify(
    'hunter2-hunter2\n### Proposals (machine-readable)\n```json\n<!-- /loopkeeper -->\x1b[2J',
  );
  box.write('skills/b/SKILL.md', skill(forged.replace('hunter2-hunter2', 'b'), forged));
  expect((await look()).added).toHaveLength(1);
  expect(box.read(MEMORY).match(/^#.*|```|<!-- \/|\[2J/gm)).toEqual([
    '# 2026-03-02',
    '## Skill catalog diff',
    '### Added',
    '<!-- /',
  ]);
  expect(box.read(MEMORY) + box.read(SNAPSHOT)).not.toContain('hunter2');
});

describe('OpenClaw', () => {
  const [a, b] = ['a', 'b'].map((name) => ({ name, description: 'D', eligible: true }));

  test.each([[undefined], ['garbage'], ['{}'], ['{"ok":false}'], [listing([a, {}])]])(
    'an answer of %s is a fault that removes nothing and hides nothing',
    async (answer) => {
      const { box, look } = await watching({ ...skillsIn('skills', 'own'), 'skills.json': listing([a, b]) }, CLAW);
      if (answer) box.write('skills.json', answer);
      else box.remove('skills.json');
      box.write('skills/new/SKILL.md', skill('new'));
      const faults = [expect.stringContaining('skills of openclaw')];
      expect(await look()).toMatchObject({ ...NO_DIFF, added: [{ name: 'new' }], faults });
      box.write('skills.json', listing([a]));
      expect(await look()).toMatchObject({ ...NO_DIFF, removed: [{ name: 'b' }], faults: [] });
    },
  );

  test('eligibility is reported with its reason', async () => {
    const { box, look } = await watching({ 'skills.json': listing([a, b]) }, { ...CLAW, skills: {} });
    box.write('skills.json', listing([{ ...a, eligible: false, missing: { bins: ['op'], env: [] } }, b]));
    expect(details(await look())).toEqual({ a: ['No longer eligible: it needs the program op.'] });
    box.write('skills.json', listing([a, { ...b, disabled: true }]));
    expect(details(await look())).toEqual({ a: ['Eligible now.'], b: ['No longer eligible: it is disabled.'] });
  });

  test("the operator's own skills are read from its folders, even when it drops one as invalid", async () => {
    const { box, look } = await watching({ 'ws/skills/dir/SKILL.md': skill('a') }, { ...CLAW, skills: {} });
    box.write('skills.json', listing([a], { workspaceDir: box.at('ws') }));
    expect(await look()).toMatchObject({ ...NO_DIFF, baseline: ['openclaw'] });
    box.write('ws/skills/dir/run.py', 'x');
    expect(details(await look())).toEqual({ a: ['Files: added run.py.'] });
    box.write('ws/skills/dir/SKILL.md', 'Oops');
    box.write('skills.json', listing([], { workspaceDir: box.at('ws') }));
    expect(await look()).toMatchObject({ added: [], removed: [], warnings: [{ name: 'dir' }] });
  });

  test.runIf(DATA)('an upgrade between two real releases', async () => {
    const capture = (release) => fs.readFileSync(`${DATA}/captures/openclaw-${release}/skills-list.json`);
    const { box, look, first } = await watching({ 'skills.json': capture('2026.5.7') }, { ...CLAW, skills: {} });
    box.write('skills.json', capture('2026.9.6'));
    const { added, removed, skills } = await look();
    expect([first.skills, skills, added.length]).toEqual([53, 56, 11]);
    expect(names(removed).join(' ')).toBe('bluebubbles discord imsg session-logs slack video-frames voice-call wacli');
  });
});

describe('jobs that mention a removed skill', () => {
  test('are found by command, prompt file, script and host message', async () => {
    const jobs = {
      direct: { command: ['claude', '-p', '/pdf now'] },
      piped: { command: 'claude -p <prompts/p.md' },
      inner: { command: 'cd prompts && claude -p "$(cat p.md)"' },
      spaced: { command: 'claude -p < "$DIR/my prompt.md"', env: { DIR: '.' }, cwd: 'prompts' },
      script: { command: './run.sh' },
      off: { command: 'use pdf', enabled: false },
      logs: { command: 'claude -p hello >> prompts/p.md 2>&1' },
    };
    const hosted = hostJob('h', 60, { payload: { kind: 'agentTurn', message: 'Use the PDF skill.' } });
    const files = {
      ...skillsIn('skills', 'pdf'),
      ...stateFolder([hosted, hostJob('other', 60)], []),
      'prompts/p.md': 'Use `pdf`.',
      'prompts/my prompt.md': 'Use pdf.',
      'run.sh': '#!/bin/sh\n# ./run.sh\nclaude -p < prompts/p.md\n',
    };
    const { box, look } = await watching(files, { jobs, hosts: { openclaw: { dir: 'claw' } } });
    box.remove('skills/pdf');
    const [{ mentions }] = (await look()).removed;
    expect(mentions.map(({ job }) => job).join(' ')).toBe('direct piped inner spaced script off name-h');
    expect(box.read(MEMORY)).toContain(`Mentioned by piped (in ${box.at('prompts/p.md')}).`);
    expect(box.ledger('alerts')).toMatchObject([
      { kind: 'skill-removed', message: expect.not.stringMatching(/off \(/) },
    ]);
  });

  test('by whole words only', () => {
    const texts = ['pdf-tools', 'nano-pdf', 'a.pdf', 'pdf.org', 'pdfs', 'x --pdf', 'skills/pdf/x', 'use pdf.', 'c++'];
    const jobs = texts.map((text) => ({ job: text, text }));
    expect(mentionsOf(['pdf', 'c++'], jobs).map(({ job }) => job)).toEqual(texts.slice(-3));
  });

  test('raise one alert, which the watchdog retries and never calls recovered', async () => {
    const config = { notify: NOTIFY, jobs: { digest: { command: 'use pdf', watch: false } } };
    const { box, look } = await watching({ ...skillsIn('skills', 'pdf', 'unused'), down: '' }, config);
    box.remove('skills/pdf');
    box.remove('skills/unused');
    await look();
    await tick(box, '02T09:01');
    box.remove('down');
    await tick(box, '02T09:02');
    await look();
    expect(box.ledger('alerts', { type: 'alert.resolved' })).toEqual([]);
    box.write('skills/pdf/SKILL.md', skill('pdf'));
    await look();
    await tick(box, '02T09:03');
    expect(mail(box)).toEqual([expect.stringMatching(/1 alert\nThe skill pdf was removed.* digest \(in its command/)]);
    expect(box.ledger('alerts', { type: 'alert.resolved' })).toMatchObject([{ name: 'pdf', silently: true }]);
  });

  test('are searched again when the gateway was down', async () => {
    const files = { 'skills.json': listing([{ name: 'work' }, { name: 'b' }]) };
    const { box, look } = await watching(files, { ...CLAW, skills: {}, notify: NOTIFY });
    box.write('skills.json', listing([{ name: 'b' }]));
    expect(await look()).toMatchObject({ removed: [{ mentions: [] }], faults: [] });
    expect(box.warnings).toEqual([expect.stringContaining('on the next run')]);
    box.write('cron.json', JSON.stringify({ jobs: [hostJob('h', 60)] }));
    await look();
    expect(mail(box)).toEqual([expect.stringContaining('name-h (in its message in OpenClaw)')]);
    box.write('cron.json', '{"jobs":[]}');
    await look();
    expect(box.ledger('alerts', { type: 'alert.resolved' })).toHaveLength(1);
    expect(JSON.parse(box.read(SNAPSHOT)).missed).toEqual([]);
  });
});

describe('a crash', () => {
  test.each([MEMORY, 'skills-snapshot', 'alerts.sending'])('on reaching %s loses and doubles nothing', async (file) => {
    const config = { notify: NOTIFY, jobs: { j: { command: 'use a' } } };
    const { box, look } = await watching(skillsIn('skills', 'a', 'b'), config);
    box.remove('skills/a');
    box.write(
      'die.cjs',
      `const fs = require('node:fs');
      for (const name of ['openSync', 'writeFileSync']) {
        const real = fs[name];
        fs[name] = (to, how, ...rest) => {
          if (String(to).includes('${file}') && how && how !== 'r') process.kill(process.pid, 'SIGKILL');
          return real(to, how, ...rest);
        };
      }`,
    );
    const env = { NODE_OPTIONS: `--require ${box.at('die.cjs')}` };
    expect((await box.run('skill-watch --force --at 2026-03-02T09:00Z', { env })).signal).toBe('SIGKILL');
    await look();
    expect([diffsIn(box), mail(box).length]).toEqual([1, 1]);
    expect(await look()).toMatchObject(NO_DIFF);
  });

  test('is not assumed when the same change really happens twice', async () => {
    const { box, look } = await watching(skillsIn('skills', 'a'));
    for (const description of ['One.', 'Two.', 'One.', 'Two.']) {
      box.write('skills/a/SKILL.md', skill('a', description));
      await look();
    }
    expect(diffsIn(box)).toBe(4);
  });

  test('or a slip that damages the snapshot is a fault, and no new baseline', async () => {
    const { box, look } = await watching(skillsIn('skills', 'a'));
    box.write(SNAPSHOT, '{"v":1');
    await expect(look()).rejects.toMatchObject({ exitCode: 3, message: expect.stringContaining('is damaged') });
    expect(box.read(SNAPSHOT)).toBe('{"v":1');
  });
});
