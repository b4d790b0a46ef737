import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isPlainly } from '../../src/ledger/chain.ts';
import { encode, NO_PREVIOUS, parseLine, START } from '../../src/ledger/lines.ts';

const lineWith = (fields) =>
  encode(START, Date.parse('2026-02-28T23:59:59Z'), [{ type: 'run.finished', ...fields }], (text) => text)[0];
const recognises = (bytes) => isPlainly(`${bytes.toString('latin1')}\n`, 0, bytes.length, 1, NO_PREVIOUS);

function parses(bytes) {
  const line = parseLine(bytes.toString('utf8')).value ?? {};
  return line.seq === 1 && line.prev === NO_PREVIOUS;
}

test('the lines that we write are recognised', () => {
  const property = fc.property(fc.jsonValue({ maxDepth: 2, stringUnit: 'binary' }), (data) =>
    recognises(Buffer.from(lineWith({ data }))),
  );
  expect(fc.check(property, { seed: 1, numRuns: 500 })).toMatchObject({ failed: false });
});

test('with any one byte changed, added or removed, a line is recognised only if it parses', () => {
  const line = [
    ...Buffer.from(lineWith({ sex: 2, tt: 'é\u0001"', w: [-1.5e-7, [], {}, null], prey: { a: [true, 0], b: 'x' } })),
  ];
  const bytes = [...Buffer.from('"\\,:{}[]0139-.eEqsuv \t\0'), 0xc3, 0xff];
  const variants = line.flatMap((_, i) => [
    line.toSpliced(i, 1),
    ...bytes.flatMap((byte) => [line.with(i, byte), line.toSpliced(i, 0, byte)]),
  ]);
  const recognised = variants.map((variant) => Buffer.from(variant)).filter(recognises);
  expect(recognised.length).toBeGreaterThan(100);
  expect(recognised.filter((variant) => !parses(variant)).map(String)).toEqual([]);
});

test('every day that the pattern allows is a time to the parser too', () => {
  expect(parses(Buffer.from(lineWith({}).replace('02-28', '02-31')))).toBe(true);
});
