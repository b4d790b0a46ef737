import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { iso, readTime } from '../../src/base/clock.ts';
import { Problem } from '../../src/base/errors.ts';
import { splitLines } from '../../src/base/shared-file.ts';
import { tryJson } from '../../src/base/text.ts';
import { findBlocks, renderBlock } from '../../src/core/actions/blocks.ts';
import { withActions } from '../../src/core/actions/kinds/kinds.ts';
import { carryOut, diffOf } from '../../src/core/actions/kinds/patch.ts';
import { parseLoopFile } from '../../src/features/agent-loops/loop-file.ts';
import { parseSkillText } from '../../src/features/skills/front-matter.ts';
import { linesOf } from '../../src/ledger/file.ts';
import { encode, parseLine, START } from '../../src/ledger/lines.ts';
import { sandbox } from '../support/sandbox.ts';
import { PARSERS } from './parsers.ts';

const RUNS = {
  seed: Number(process.env.LOOPKEEPER_TEST_SEED ?? 1),
  numRuns: Number(process.env.LOOPKEEPER_TEST_TEXTS ?? 150),
};

const NESTED = `${'['.repeat(10_000)}${']'.repeat(10_000)}`;
const MARKS = [...'\n\r\t\0 \\"\'`[]{}()<>:,#&*!|%@$~-/.0', '\ufeff', '\u2028', '\ud800', '```', '---\n', '? ', '<<: '];
const WORDS = [
  '__proto__',
  'constructor',
  'toString',
  'null',
  '1e999',
  '-1',
  '99999999999999999999',
  '!!binary ',
  NESTED,
];
const ODD_VALUES = [
  'null',
  'true',
  '-1',
  '1e999',
  '1e18',
  '""',
  '"\\u0000"',
  '"__proto__"',
  '[]',
  '[null]',
  '{}',
  '{"toString":1}',
  NESTED,
];

const piece = fc.oneof(
  fc.constantFrom(...MARKS),
  fc.constantFrom(...WORDS),
  fc.string({ unit: 'binary', maxLength: 3 }),
);
const slip = fc.record({ at: fc.noBias(fc.nat(9999)), cut: fc.nat(8), put: piece });

/** As typing, a bad merge or a crash would leave it. */
const mistyped = (sample) =>
  fc.array(slip, { minLength: 1, maxLength: 4 }).map((slips) =>
    slips.reduce((text, { at, cut, put }) => {
      const start = at % (text.length + 1);
      return text.slice(0, start) + put + text.slice(start + cut);
    }, sample),
  );

/** Still JSON, with one value of a kind that its reader does not expect. */
function misshapen(sample) {
  const HOLE = 'the value that is replaced';
  const withHoleAt = (place) => {
    let seen = 0;
    return JSON.stringify(JSON.parse(sample), (_key, value) => (seen++ === place ? HOLE : value));
  };
  const places = Array.from({ length: 50 }, (_, i) => withHoleAt(i)).filter((text) => text.includes(HOLE));
  return fc
    .tuple(fc.constantFrom(...places), fc.constantFrom(...ODD_VALUES))
    .map(([text, odd]) => text.replace(`"${HOLE}"`, odd));
}

const damaged = (sample) =>
  fc.oneof(
    { arbitrary: mistyped(sample), weight: 4 },
    { arbitrary: fc.noBias(fc.nat(sample.length)).map((end) => sample.slice(0, end)), weight: 1 },
    ...(tryJson(sample) === undefined ? [] : [{ arbitrary: misshapen(sample), weight: 5 }]),
  );

test.each(Object.keys(PARSERS))('%s, however damaged, gives a result or a clear refusal', async (name) => {
  const [samples, parse] = PARSERS[name];
  const box = sandbox();
  const place = { box, store: await withActions(await box.store({ dryRun: true })) };
  for (const sample of samples) await parse(sample, place);
  const property = fc.asyncProperty(fc.oneof(...samples.map(damaged)), async (text) => {
    try {
      await parse(text, place);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      expect(error.message).not.toMatch(/\[object Object\]|call stack|Cannot read prop|is not a function/);
    }
  });
  await fc.assert(property, RUNS);
});

describe('what we write reads back', () => {
  const text = fc
    .array(fc.oneof(fc.constantFrom(...MARKS), fc.string({ unit: 'grapheme' })))
    .map((parts) => parts.join(''));
  const data = fc.oneof(text, fc.jsonValue()).map((value) => JSON.parse(JSON.stringify(value)));
  const holds = (...given) =>
    fc.assert(
      fc.asyncProperty(...given.slice(0, -1), async (...values) => void (await given.at(-1)(...values))),
      RUNS,
    );

  test('ledger lines', () =>
    holds(fc.array(data), (values) => {
      const events = values.map((value) => ({ type: 'a', value }));
      const file = encode(START, 0, events, String).map((line) => `${line}\n`);
      const read = linesOf(Buffer.from(file.join(''))).map((line) => parseLine(line.toString()).value);
      expect(read.map(({ value }) => value)).toEqual(values);
    }));

  test('a proposals block', () =>
    holds(text, fc.array(data), (source, values) => {
      const applies = values.map((value) => ({ value }));
      const { blocks, broken } = findBlocks(splitLines(Buffer.from(renderBlock(0, source, applies))), 'UTC');
      expect([blocks.map((block) => [block.source, block.applies]), broken]).toEqual([[[source, applies]], []]);
    }));

  test('a diff, both ways', () => {
    const file = fc.array(fc.constantFrom('a', 'b', '\n', '@@', '--- ', '\\', ' ')).map((parts) => parts.join(''));
    return holds(file, file, fc.nat(3), (before, after, context) => {
      fc.pre(before !== after);
      const diff = diffOf('f', before, after, context + 1);
      expect(String(carryOut(Buffer.from(before), diff, 'forward'))).toBe(after);
      expect(String(carryOut(Buffer.from(after), diff, 'back'))).toBe(before);
    });
  });

  test('a time', () =>
    holds(fc.integer({ min: 0, max: 253e12 }), (at) => expect(readTime(iso(at), 'Asia/Tokyo')).toBe(at)));

  test('front matter', () =>
    holds(fc.stringMatching(/^[!-~]+( [!-~]+)*$/), async (words) => {
      const matter = (fields) => `---\n${stringify(fields)}---\nDo.\n`;
      expect(await parseSkillText(matter({ name: 'a', description: words }))).toMatchObject({ description: words });
      expect(parseLoopFile(matter({ goal: words }), 'f')).toEqual({ settings: { goal: words }, prompt: 'Do.' });
    }));
});
