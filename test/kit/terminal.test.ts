import { expect, test } from 'vitest';
import { toTerminal } from '../../src/kit/cli/terminal.ts';

test.each([
  ['ASCII', 'abcd'],
  ['CJK', '日本'],
  ['emoji', '👩‍👩‍👧🇯🇵'],
  ['a combining mark', 'cafe\u0301'],
  ['an ellipsis', 'abc…'],
])('columns line up with %s', (_name, cell) => {
  const rows = [[cell, cell, 'x']];
  expect(toTerminal([{ table: { header: ['name', 'count>', 'note'], rows } }], { NO_COLOR: '1' })).toBe(
    `name  count  note\n${cell}   ${cell}  x`,
  );
});
