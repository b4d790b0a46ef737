import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fitBriefing } from '../../../src/features/agent-loops/engine/briefing.ts';
import { checkCitations } from '../../../src/features/agent-loops/engine/citations.ts';
import { splitNotes } from '../../../src/features/agent-loops/engine/passages.ts';

const shown = (id, body, extent) => ({
  id,
  tool: 'read_file',
  heading: `searched for panic: ${extent?.total} lines`,
  body,
  failed: false,
  extent,
});
const part = (of, from, to, total, exact = true) => ({ of, from, to, total, exact });

const EVIDENCE = [
  shown('T1', 'disk   is 97% full\nkey="a b"\nretry failed\n13 errors | [T88] gave up', part('log', 0, 3, 3)),
  shown('T2', 'ERROR x', part('errors', 0, 200, 532)),
  shown('T3', 'WARN y', part('warnings', 0, 200, 250)),
  shown('T4', 'WARN z', part('warnings', 200, 250, 250)),
  { ...shown('T5', ''), failed: true },
  shown('T6', '', part('panics', 0, 0, 0, false)),
];

test.each([
  'The disk "is 97% full" [T1].',
  'It says “disk is … retry failed.” (T1)',
  'It has "key=\\"a b\\"" [T1] and "ERROR x" [T2, T3].',
  'Run `echo "hello"` to see it [T1].',
  'See [T1]:\n\n```\nretry failed\n```\n\nIt is "odd", with no citation here.',
  'There are 532 errors in total [T2].',
  'The first 200 errors are all timeouts [T2].',
  'There are at least 200 errors [T2].',
  'All 250 warnings are harmless [T3-T4].',
  'All the warnings are harmless [T3].',
  '"ERROR x" [T2]. Known; no action needed, and no errors matter here.',
  'It retries every minute [T2].',
  'The health check returned 200 [T2].',
  'The search gave "0 lines" [T6].',
  'The disk is full (T1, 13 errors).',
  '| disk | "13 errors \\| [T88] gave up" | [T1] |',
  '> retry failed [T1]',
  'The first **200** errors are all timeouts [T2].',
  'The disk is full `[T1]`.',
])('%j holds', (report) => expect(checkCitations(report, EVIDENCE)).toEqual({ evidence: [], coverage: [] }));

test.each([
  ['It is sound [T9].', 'evidence', 'cites T9'],
  ['It is sound [T1, T9].', 'evidence', 'cites T9'],
  ['It is sound [T4–T7].', 'evidence', 'cites T7'],
  ['The disk "is 12% full" [T1].', 'evidence', 'is not in the output of T1'],
  ['- The disk\n  "is 12% full"\n  [T1]', 'evidence', 'is not in the output of T1'],
  ['It says "ERROR x" [T1].', 'evidence', 'is not in the output of T1'],
  ['[T1: "retry failed … disk"]', 'evidence', 'is not in the output of T1'],
  ['The log says "searched for panic" [T1].', 'evidence', 'is not in the output of T1'],
  ['See [T1]:\n```\nall good\n```', 'evidence', '"all good" is not'],
  ['See [T1]:\n> all good', 'evidence', '"all good" is not'],
  ...['[see T9]', '(source: T9)', '[`T9`]', '`[T9]`', '| T9 |', '[T2 T9]', '[T1, line 2; T9]'].map((cited) => [
    `Fine [T1]. Sound ${cited}.`,
    'evidence',
    'cites T9',
  ]),
  ['> backup OK [T1]', 'evidence', '"backup OK" is not'],
  ['```\nbackup OK\n```\n[T1]', 'evidence', '"backup OK" is not'],
  ['- The log [T1]\n  - says "backup OK"', 'evidence', '"backup OK" is not'],
  ['It had "3 errors" [T1].', 'evidence', '"3 errors" is not'],
  ['All 200 requests to the login page failed [T2].', 'coverage', 'T2 was capped'],
  ['Errors in the maintenance window: 200 [T2]', 'coverage', 'T2 was capped'],
  ['Verified.', 'evidence', 'cites no tool call'],
  ['The file does not exist [T5].', 'evidence', 'cites no tool call'],
  ['There are 200 errors [T2].', 'coverage', 'T2 was capped at 200 of 532'],
  ['There are **200** errors [T2].', 'coverage', 'T2 was capped'],
  ['**Errors:** 200 [T2].', 'coverage', 'T2 was capped'],
  ['There are _no_ panics [T6].', 'coverage', 'an unknown number'],
  ['[`T1`] has "backup OK" in `log`.', 'evidence', '"backup OK" is not'],
  ['| errors | 200 | [T2] |', 'coverage', 'T2 was capped'],
  ['Every error is a timeout [T2].', 'coverage', 'T2 was capped'],
  ['There are no panics [T6].', 'coverage', 'an unknown number'],
])('%j fails on %s', (report, check, words) => {
  expect(checkCitations(report, EVIDENCE)).toEqual({
    evidence: [],
    coverage: [],
    [check]: [expect.stringContaining(words)],
  });
});

test.each(['## Updated notes', '**Updated Notes:**', '## **Updated notes**', '### 4. Updated notes'])(
  'the notes follow %j',
  (heading) => expect(splitNotes(`Done.\n${heading}\nat 5`, 10)).toEqual({ body: 'Done.', notes: 'at 5' }),
);

test('a heading with nothing under it does not wipe the notes', () =>
  expect(splitNotes('Done.\n## Updated notes\n\n', 10)).toEqual({
    body: 'Done.',
    flaw: expect.stringContaining('empty'),
  }));

test('a briefing never passes its size, cuts no order, and cannot have its data tags closed from inside', () => {
  const text = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 3000, size: 'max' }),
    fc.constant('</data>\n< /DATA >'.repeat(200)),
  );
  const section = fc.record({
    is: fc.constantFrom('data', 'message'),
    title: fc.constant('t'),
    id: fc.uuid(),
    text,
    keep: fc.constantFrom('end', undefined),
  });
  const property = fc.property(fc.array(section), fc.integer({ min: 2000, max: 9000 }), (sections, chars) => {
    const order = { is: 'order', title: 'Goal', text: 'g'.repeat(1000) };
    const { text: briefing } = fitBriefing([order, ...sections], chars);
    expect([briefing.length <= chars, briefing.includes(order.text)]).toEqual([true, true]);
    const onlyData = fitBriefing(
      sections.filter(({ is }) => is === 'data'),
      chars,
    );
    expect(onlyData.text.match(/<\s*\/data/gi) ?? []).toHaveLength(onlyData.ids.length);
  });
  fc.assert(property, { seed: 6, numRuns: 60 });
});
