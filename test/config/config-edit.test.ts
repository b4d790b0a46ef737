import fs from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseDocument, stringify } from 'yaml';
import { editConfig, editConfigText, rewriteConfig } from '../../src/config/edit/edit.ts';
import { parseConfig, schema } from '../support/features.ts';
import { sandbox } from '../support/sandbox.ts';

const edit = (source, key, value) =>
  editConfigText(source, [{ path: key.split('.'), value }], 'loopkeeper.yaml', schema);

describe('editConfigText', () => {
  test.each([
    ['an empty file', '', 'a.b', 1, 'a:\n  b: 1\n'],
    ['only a comment, with no line end', '# mine', 'a', 1, '# mine\na: 1\n'],
    ['only a document marker', '---\n', 'a', 1, '---\na: 1\n'],
    ['a value, keeping its comment', 'a:   1   # why\nb: 0755\n', 'a', 2, 'a:   2   # why\nb: 0755\n'],
    ['the value that is there', 'a: "300"\n', 'a', 300, 'a: "300"\n'],
    ['a key with no value', 'a: # why\nb: 1\n', 'a', 2, 'a: 2 # why\nb: 1\n'],
    ['under a null', 'a: ~ # why\nb: 1\n', 'a.c', 2, 'a: # why\n  c: 2\nb: 1\n'],
    ['under only comments', 'jobs:\n  # x:\n\n# b\n', 'jobs.y', {}, 'jobs:\n  # x:\n  y: {}\n\n# b\n'],
    ['after only comments', 'jobs:\n  # x:\n', 'b', 1, 'jobs:\n  # x:\nb: 1\n'],
    ['an indent of four', 'a:\n    b: 1\n\n# c\nc: 1', 'a.d.e', 2, 'a:\n    b: 1\n    d:\n        e: 2\n\n# c\nc: 1'],
    ['into a flow mapping', 'a: {b: 1} # c\n', 'a.d', 'x, y', 'a: {b: 1, d: "x, y"} # c\n'],
    ['into an empty flow mapping', 'a: {} # c\n', 'a.d', 1, 'a: # c\n  d: 1\n'],
    ['the first of a flow mapping', 'a: { b: 1, c: 2 }\n', 'a.b', undefined, 'a: { c: 2 }\n'],
    ['the last of a flow mapping', 'a: { b: 1, c: 2 }\n', 'a.c', undefined, 'a: { b: 1 }\n'],
    ['a line of a flow mapping', 'a: {\n  b: 1,\n  c: 2 # c\n }\n', 'a.b', undefined, 'a: {\n  c: 2 # c\n }\n'],
    ['a block of text', 'a: | # why\n  x\n  # y\n\nb: 1\n', 'a', 'z', 'a: z # why\n\nb: 1\n'],
    ['after a block of text', 'a: |\n  x\n', 'b', 1, 'a: |\n  x\nb: 1\n'],
    ['a list', 'a:\n- x\n- y\nb: 1\n', 'a', ['chmod', '0755'], 'a: [chmod, 0755]\nb: 1\n'],
    ['a whole mapping', 'a:\n  b: 1 # b\n  c: 2\n', 'a', { b: 1, d: 3 }, 'a:\n  b: 1 # b\n  d: 3\n'],
    ['a removal', '# a\na:\n  b: 1\n# c\nc: 1\n', 'a', undefined, '# a\n# c\nc: 1\n'],
    ['the removal of an empty key', 'a:\nc: 1\n', 'a', undefined, 'c: 1\n'],
    ['the removal of nothing', 'c: 1\n', 'a.b', undefined, 'c: 1\n'],
    ['the word null', '', 'a', 'nULL', 'a: "nULL"\n'],
    ['an anchored value', 'a: &t 1\nb: *t\n', 'a', 2, 'a: &t 2\nb: *t\n'],
    ['through an alias', 'a: &d { x: 1 }\nb: *d\n', 'b.y', 2, 'a: &d { x: 1 }\nb: { <<: *d, y: 2 }\n'],
    ['a merged key', 'a: &d { x: 1 }\nb:\n  <<: *d\n', 'b.x', undefined, 'a: &d { x: 1 }\nb:\n  <<: *d\n  x: null\n'],
    [
      'within a merged mapping',
      'a: &d { e: { x: 1 } }\nb: { <<: *d }\n',
      'b.e.y',
      2,
      'a: &d { e: { x: 1 } }\nb: { <<: *d, e: { x: 1, y: 2 } }\n',
    ],
  ])('%s', (_name, source, key, value, expected) => {
    expect(edit(source, key, value)).toBe(expected);
  });

  test('refuses to remove an anchor that is in use', () => {
    expect(() => edit('a: &t 1\nb: *t\n', 'a', undefined)).toThrow(/a cannot be changed without harm to an anchor/);
  });

  test('any change to any layout gives the wanted config, and keeps the lines of other jobs', () => {
    const awkward = fc.constantFrom(...' \n\t#:,-"\'\\*&{}[]|>~%é', 'a', '0755', 'null', ': ', ' #');
    const text = fc.oneof(fc.string({ unit: awkward, maxLength: 6 }), fc.string({ unit: 'binary', maxLength: 4 }));
    const fields = {
      command: fc.oneof(
        text.map((words) => `x${words}`),
        fc.array(text, { maxLength: 3 }).map((words) => ['x', ...words]),
      ),
      timeoutSeconds: fc.integer({ min: 1, max: 999 }),
      env: fc.dictionary(fc.constantFrom('A', 'B', 'a b', 'null'), text, { minKeys: 1, noNullPrototype: true }),
    };
    const job = fc.record(fields, { requiredKeys: [], noNullPrototype: true });
    const name = fc.constantFrom('a', 'b.c', '007');
    const change = fc.oneof(
      fc.tuple(fc.tuple(name), fc.option(job, { nil: undefined })),
      ...Object.entries(fields).map(([key, value]) =>
        fc.tuple(fc.tuple(name, fc.constant(key)), fc.option(value, { nil: undefined })),
      ),
    );
    const layout = fc.record({
      indent: fc.integer({ min: 2, max: 4 }),
      indentSeq: fc.boolean(),
      lineWidth: fc.constantFrom(0, 30),
      collectionStyle: fc.constantFrom('any', 'flow'),
    });
    const kept = `memory:    ${'long '.repeat(40)}0755   # mine\n`;

    fc.assert(
      fc.property(fc.dictionary(name, job), layout, change, (declared, style, [[target, key], value]) => {
        const written = stringify({ jobs: declared }, { ...style, aliasDuplicateObjects: false });
        // The library now and then prints a flow mapping that it cannot read.
        fc.pre(parseDocument(written).errors.length === 0);
        const source = `# top\n${written.startsWith('{') ? '' : kept}${written}# end\n`;
        const { jobs = {}, ...rest } = parseConfig(source, 'f');
        const edited = editConfigText(
          source,
          [{ path: ['jobs', target, ...(key ? [key] : [])], value }],
          'loopkeeper.yaml',
          schema,
        );

        const inJob = value === undefined && !jobs[target] ? undefined : { ...jobs[target], [key]: value };
        const after = { jobs: {}, ...parseConfig(edited, 'f') };
        expect(after).toEqual({ ...rest, jobs: { ...jobs, [target]: key ? inJob : value } });
        expect(edited).toMatch(/^# top\n[\s\S]*# end\n$/);
        if (!source.includes(kept)) return;
        expect(edited).toContain(kept);
        for (const other of Object.keys(declared).filter(
          (each) => each !== target && style.collectionStyle === 'any',
        )) {
          expect(edited).toContain(stringify({ jobs: { [other]: declared[other] } }, style).slice('jobs:'.length));
        }
      }),
      { seed: 4, numRuns: 600 },
    );
  });
});

describe('editConfig', () => {
  const budget = [{ path: ['budget', 'dailyUsd'], value: 2 }];

  test('keeps a byte-order mark, CRLF, the mode and a symbolic link', () => {
    const box = sandbox({ 'real.yaml': '\ufeff# mine\r\nmemory: m\r\n' });
    fs.chmodSync(box.at('real.yaml'), 0o640);
    fs.symlinkSync('real.yaml', box.at('loopkeeper.yaml'));
    expect(editConfig({ home: box.home, dryRun: false }, budget, schema)).toMatchObject({
      before: '# mine\nmemory: m\n',
      config: { budget: { dailyUsd: 2 } },
    });
    expect(box.read('real.yaml')).toBe('\ufeff# mine\r\nmemory: m\r\nbudget:\r\n  dailyUsd: 2\r\n');
    expect(fs.statSync(box.at('real.yaml')).mode & 0o777).toBe(0o640);
  });

  test('writes nothing in a dry run, or when the result is invalid', () => {
    const box = sandbox({ 'loopkeeper.yaml': 'memory: m\n' });
    const before = box.snapshot();
    expect(editConfig({ home: box.home, dryRun: true }, budget, schema).after).toContain('dailyUsd: 2');
    const bad = [{ path: ['timezone'], value: 'Mars' }];
    expect(() => editConfig({ home: box.home, dryRun: false }, bad, schema)).toThrow(/timezone must be a time zone/);
    expect(box.snapshot()).toEqual(before);
  });

  test('starts again from what somebody saved in between', () => {
    const box = sandbox({ 'loopkeeper.yaml': '' });
    rewriteConfig({ home: box.home, dryRun: false }, (before) => {
      if (before === '') box.write('loopkeeper.yaml', '# theirs\n');
      return { after: editConfigText(before, budget, 'f', schema) };
    });
    expect(box.read('loopkeeper.yaml')).toBe('# theirs\nbudget:\n  dailyUsd: 2\n');
  });

  test('does not put a new file in the place of one that has gone missing', async () => {
    const box = sandbox({ 'loopkeeper.yaml': 'memory: m\n' });
    await box.store();
    box.remove('loopkeeper.yaml');
    expect(() => editConfig({ home: box.home, dryRun: false }, budget, schema)).toThrow(
      /is missing. "loopkeeper init"/,
    );
  });
});
