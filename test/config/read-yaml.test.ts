import { expect, test } from 'vitest';
import { visit } from 'yaml';
import { readYaml } from '../../src/config/read-yaml.ts';
import { features } from '../support/features.ts';

const schema = await features.configSchema();

const TEXT = `budget: { dailyUsd: 2, monthlyUsd: 30 }
jobs:
  a:
    timeoutSeconds: 300 # five minutes
    command: claude -p "Fix #12"
    after: [b, c]
    env:
      LONG: one
        two
      BLOCK: |
        three
      QUOTED: "four"
      NONE: null
  b:
  c: { retries: 1 }
  d: { <<: { retries: 2, hours: 3 }, retries: 2 }
timezone: UTC`;

function outcome(text, shape) {
  try {
    const { document, data, at } = readYaml(text, 'f', shape);
    const nodes = [];
    visit(document, { Node: (_role, { range, value }) => void nodes.push([...range, String(value), at(range[0])]) });
    return { data, nodes };
  } catch (error) {
    return error.message;
  }
}

test.each(['7', '123456.5', 'null', '', 'x: y', 'b'])(
  'with "%s" in place of any word, a text reads as it does afresh',
  (word) => {
    for (const { 0: old, index } of TEXT.matchAll(/\w+/g)) {
      const edited = TEXT.slice(0, index) + word + TEXT.slice(index + old.length);
      // Nothing is remembered under a shape that has not been seen.
      const afresh = [edited, TEXT].map((text) => outcome(text, { ...schema }));
      const shape = { ...schema };
      readYaml(TEXT, 'f', shape);
      expect([outcome(edited, shape), outcome(TEXT, shape)], edited).toEqual(afresh);
    }
  },
);

test('a number that is changed costs no second parse, and the old data stays as it was', () => {
  const before = readYaml(TEXT, 'f', schema);
  const after = readYaml(TEXT.replace('300', '45'), 'f', schema);
  expect(after.document).toBe(before.document);
  expect([before, after].map(({ data }) => data.jobs.a.timeoutSeconds)).toEqual(['300', '45']);
});
