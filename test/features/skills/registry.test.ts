import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { syncSkills } from '../../../src/features/skills/sync.ts';
import { sandbox } from '../../support/sandbox.ts';
import { names, skill, skillsIn } from '../../support/skills.ts';

const CONFIG = { 'loopkeeper.yaml': 'skills: { dirs: [skills] }' };

test('list and show read the registry and write nothing', async () => {
  const box = sandbox({
    ...CONFIG,
    'skills/dir/SKILL.md': skill('2048', 'Plays.', 'allowed-tools: Read\n', '# Rules\n\n\x1b[2JSlide.'),
    'skills/dir/run.sh': '',
    'skills/bare/SKILL.md': 'Text.',
  });
  const before = box.snapshot();
  const { json, code } = await box.run('loopkeeper skills list --json');
  expect([code, names(json.skills), names(json.warnings)]).toEqual([0, ['bare', '2048'], ['bare']]);
  expect((await box.run('loopkeeper skills show dir')).stdout).toMatch(
    /^2048\n.*Allowed tools: Read\n {2}Files: SKILL.md, run.sh\n\n# Rules\n\nSlide.\n$/s,
  );
  expect(await box.run('loopkeeper skills show bar')).toMatchObject({
    code: 1,
    stderr: 'There is no skill called bar. Did you mean bare?\n',
  });
  expect(box.snapshot()).toEqual(before);
  box.remove('skills');
  expect((await box.run('loopkeeper skills show bare')).code).toBe(3);
});

describe('sync', () => {
  async function syncing(files = {}) {
    const box = sandbox({ ...CONFIG, ...skillsIn('src', 'a'), 'src/a/bin/run.sh': '#!/bin/sh\n', ...files });
    const store = await box.store();
    return { box, sync: (more = {}) => syncSkills(store, { from: 'src', ...more }) };
  }

  test('copies, updates and removes only what it put there', async () => {
    const { box, sync } = await syncing({ ...skillsIn('src/group', 'b'), 'src/a/old': '1', 'src/a/edited': '1' });
    expect(sync().skills).toMatchObject([{ outcome: 'added' }, { name: 'b', outcome: 'added' }]);
    expect(fs.statSync(box.at('skills/a/bin/run.sh')).mode & 0o100).toBe(0o100);
    box.write('skills/a/mine', 'mine');
    box.write('skills/a/edited', 'mine');
    box.write('src/a/SKILL.md', skill('a', 'New.'));
    for (const gone of ['src/a/old', 'src/a/edited', 'src/group']) box.remove(gone);
    expect(sync()).toMatchObject({
      skills: [{ outcome: 'updated', write: ['SKILL.md'], remove: ['old'], kept: ['edited'] }],
      left: ['b'],
    });
    expect(fs.readdirSync(box.at('skills/a')).sort()).toEqual(['SKILL.md', 'bin', 'edited', 'mine']);
    expect(box.exists('skills/b/SKILL.md')).toBe(true);
    expect(sync().skills).toMatchObject([{ outcome: 'unchanged' }]);
  });

  test('keeps an edit or a deletion, holds a skill that both changed, and saves what it overwrites', async () => {
    const { box, sync } = await syncing();
    sync();
    box.write('skills/a/SKILL.md', 'mine');
    box.remove('skills/a/bin');
    expect(sync().skills).toMatchObject([{ outcome: 'unchanged', kept: ['SKILL.md', 'bin/run.sh'] }]);
    box.write('src/a/SKILL.md', 'theirs');
    box.write('src/a/new', 'theirs');
    expect(await box.run('loopkeeper skills sync src')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('your SKILL.md would be lost'),
    });
    expect([box.read('skills/a/SKILL.md'), box.exists('skills/a/new')]).toEqual(['mine', false]);
    const before = box.snapshot();
    expect((await box.run('loopkeeper skills sync src --overwrite --dry-run')).stdout).toContain('would be copied');
    expect(box.snapshot()).toEqual(before);
    const [{ savedIn }] = sync({ overwrite: true }).skills;
    expect([box.read('skills/a/SKILL.md'), box.read(`${savedIn}/SKILL.md`)]).toEqual(['theirs', 'mine']);
  });

  test("adds nothing to the operator's own skill of the same name", async () => {
    const { box, sync } = await syncing({ 'skills/a/SKILL.md': 'mine' });
    expect(sync().skills).toMatchObject([{ outcome: 'held' }]);
    expect(fs.readdirSync(box.at('skills/a'))).toEqual(['SKILL.md']);
  });

  test('finishes after an interruption, and copies a deleted skill afresh', async () => {
    const { box, sync } = await syncing({ 'skills/a/bin/run.sh': '#!/bin/sh\n' });
    expect(sync().skills).toMatchObject([{ outcome: 'added', write: ['SKILL.md'] }]);
    box.remove('skills/a');
    expect(sync({ from: 'src/a' }).skills).toMatchObject([{ outcome: 'added', write: ['SKILL.md', 'bin/run.sh'] }]);
  });

  test.each(['skills/a', 'skills/a/bin', 'skills/a/SKILL.md/x'])('never clears away a file at %s', async (file) => {
    const { box, sync } = await syncing({ [file]: 'mine' });
    expect(sync({ overwrite: true }).skills).toMatchObject([{ outcome: 'held' }]);
    expect(box.read(file)).toBe('mine');
  });

  test('leaves out a link that leads outside the source', async () => {
    const { box, sync } = await syncing({ private: 'x', 'src/shared.txt': 'shared' });
    fs.symlinkSync('../../private', box.at('src/a/out'));
    fs.symlinkSync('../shared.txt', box.at('src/a/in'));
    expect(sync().warnings).toEqual([expect.stringContaining('a/out was left out')]);
    expect([box.exists('skills/a/out'), box.read('skills/a/in')]).toEqual([false, 'shared']);
  });

  test('refuses a source that is missing, empty or overlaps the target', async () => {
    const { sync } = await syncing({ 'empty/x': '' });
    expect(() => sync({ from: 'nope' })).toThrow('is not a folder');
    expect(() => sync({ from: 'empty' })).toThrow('no SKILL.md');
    expect(() => sync({ to: 'src/a/copy' })).toThrow('overlap');
  });
});
