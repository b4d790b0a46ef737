import { describe, expect, test } from 'vitest';
import { HOUR } from '../../../src/base/clock.ts';
import { currentSnapshot } from '../../../src/features/equilibrium/snapshot.ts';
import { balanced, NOON, reading } from '../../support/equilibrium.ts';

const SLEEP = { value: 'hours', unit: 'hours', date: 'date', take: 'mean', lastDays: 2, scale: { 5: 0, 8: 100 } };
const CLEAN = 'date,hours\n2026-03-12,4\n2026-03-13,7.5\n2026-03-14,6.25\n';

const dated = (spell) => CLEAN.replace(/2026-03-(\d\d)/g, (_, day) => spell(day));
const valued = (a, b) => CLEAN.replace('7.5', a).replace('6.25', b);
const semicolons = CLEAN.replaceAll(',', ';');

describe('a table scores as the clean one does', () => {
  test.each(
    Object.entries({
      'as it is': CLEAN,
      semicolons,
      tabs: CLEAN.replaceAll(',', '\t'),
      'decimal commas': semicolons.replaceAll('.', ','),
      'quoted decimal commas': valued('"7,5"', '"6,25"'),
      'a sep line': `sep=;\n${semicolons}`,
      'a title': `Sleep, by night\n\nExported:,today\n${CLEAN}`,
      'a BOM and CRLF': `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`,
      'UTF-16': Buffer.from(`\ufeff${CLEAN.replaceAll(',', '\t').replaceAll('\n', '\r\n')}`, 'utf16le'),
      'UTF-16, big end first': Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16(),
      bars: CLEAN.replaceAll(',', '|'),
      'Markdown, with a bar in a cell':
        '# Sleep\n\n| date | note | hours |\n|---|---|--:|\n| 2026-03-13 | a \\| b | 7.5 |\n| 2026-03-14 | | 6.25 |\nExported today\n',
      'Markdown, with a gap': '| date | hours |\n|---|---|\n| 2026-03-13 | 7.5 |\n\n| 2026-03-14 | 6.25 |\n',
      'totals and a footnote': `${CLEAN},\nTotal,17.75\nAverage:,5.9\nExported by the app,\n`,
      'units and a comment': CLEAN.replace('\n', '\nyyyy-mm-dd,(h)\n# a remark, in passing, here\n'),
      'two exports joined': CLEAN.replace('2026-03-14', 'date,hours\n2026-03-14'),
      'newest first': 'date,hours\n2026-03-14,6.25\n2026-03-13,7.5\n2026-03-12,4\n',
      'another spelling of the header': CLEAN.replace('date,hours', ' Date , HOURS '),
      'a night not measured': `${CLEAN}2026-03-14,n/a\n2026-03-13,\n`,
      'a night still to come': `${CLEAN}2026-03-15,1\n`,
      'H:MM': valued('7:30', '6:15'),
      'H:MM:SS': valued('07:30:00', '06:15:00'),
      'words for durations': valued('7h 30m', '375 min'),
      'ISO durations': valued('PT7H30M', '6h15'),
      'the unit in each cell': valued('7.5 hours', '6.25 h'),
      'day first': dated((day) => `${day}/03/2026`),
      'month first': dated((day) => `3/${day}/26`),
      points: dated((day) => `${day}.03.2026`),
      'month names': dated((day) => `"Sat, March ${day}th, 2026"`),
      'short month names': dated((day) => `${day}-Mar-26`),
      'one number': dated((day) => `202603${day}`),
      'a time and a zone': dated((day) => `2026-03-${day} 07:10:00 +0100`),
      'a time in the morning': dated((day) => `3/${day}/2026 12:10 AM`),
      'serial days': dated((day) => 46081 + Number(day)),
      'Unix time': dated((day) => Date.parse(`2026-03-${day}T07:00Z`) / 1000),
    }),
  )('%s', async (_, contents) => {
    expect(await reading(SLEEP, contents)).toMatchObject({ score: 62.5, details: { value: 6.88, items: 2 } });
  });
});

test.each([
  ['1,200\n"1,200.5"', undefined, 'has 3 cells'],
  ['"1,200"\n"1,200.5"', undefined, 2400.5],
  ['1.200\n"1.200,5"', undefined, 2400.5],
  ["1 200\n1'200\n\u22125", undefined, 2395],
  ['"1,200"\n900', undefined, '"1,200" may be 1200 or 1.2. Set decimal'],
  ['"1,200"\n900', 'point', 2100],
  ['"1,200"\n900', 'comma', 901.2],
  ['1.125\n1', undefined, 2.13],
  ['7.5\n"7,5"', undefined, 's.csv:3: "7,5" is not a number here, since s.csv:2 has a decimal point'],
  ['85%', undefined, 'Set the unit to percent'],
  ['7:30', undefined, 'Set the unit to hours'],
])('the numbers %j with decimal %s give %s', async (cells, decimal, expected) => {
  const table = `n,steps\n${cells.replace(/^/gm, 'x,')}`;
  const { details } = await reading({ value: 'steps', take: 'sum', decimal, scale: { 0: 0, 9000: 100 } }, table);
  if (typeof expected === 'number') expect(details.value).toBe(expected);
  else expect(details.problem).toContain(expected);
});

test.each([
  ['date,hours\n03/04/2026,7\n', 's.csv:2: "03/04/2026" can be read in more than one order'],
  ['date,hours\n13/03/2026,7\n03/14/2026,7\n', 's.csv:3: "03/14/2026" is not in the order dmy'],
  ['date,hours\n26-03-14,7\n', 'Set dateOrder to dmy or ymd'],
  ['date,hours\n2026-02-30,7\n', 'is not a date'],
  ['date,hours\nMar 14,7\n', 'is not a date with a day, a month and a year'],
  ['date;hours\n2026-03-14;7.500\n', '"7.500" may be 7.5 or 7500'],
  ['date,hours\n2026-03-14,7,5\n', 's.csv:2: this row has 3 cells, and the header has 2'],
  ['date,hours\n2026-03-14,#DIV/0!\n', '"#DIV/0!" is not a number'],
  [`${CLEAN},17.75\n`, 's.csv:5: this record has no "date"'],
  ['date,slept\n2026-03-14,7\n', 'no column is named "hours". This line has "date", "slept"'],
  ['date,hours,Hours\n2026-03-14,7,8\n', 'two columns are named "hours"'],
  ['date,hours\n2026-03-14,"7\n', 'Quote Not Closed'],
  [Buffer.from('date,hours,é\n', 'latin1'), 'Save the file as UTF-8'],
  ['PK\x03\x04', 'is a workbook'],
])('%j is unknown, and says why', async (contents, cause) => {
  expect(await reading(SLEEP, contents)).toMatchObject({
    score: null,
    details: { unknown: 'unreadable', problem: expect.stringContaining(cause) },
  });
});

test('dateOrder settles what the column cannot', async () => {
  const ageBy = async (dateOrder) =>
    (await reading({ ...SLEEP, dateOrder }, 'date,hours\n02/03/2026 12:00,7\n')).dataAgeHours;
  expect([await ageBy('dmy'), await ageBy('mdy')]).toEqual([12 * 24, 39 * 24]);
});

test.each([
  ['latest', 30],
  ['mean', 35],
  ['sum', 140],
  ['min', 20],
  ['max', 50],
  ['count', 4],
])('take: %s', async (take, value) => {
  const table = 'date,value\n2026-03-14,20\n2026-03-13,50\n2026-03-14,40\n2026-03-12,30\n';
  expect((await reading({ date: 'date', take, scale: { 0: 0, 200: 100 } }, table)).details.value).toBe(value);
});

test.each([
  ['an index column with no name', ',value\n0,40\n1,44\n'],
  ['the same with tabs', '\tvalue\n0\t40\n1\t44\n'],
  ['an empty cell between tabs', 'note\tvalue\tsteps\n\t40\t1\nx\t44\t1\n'],
  ['a column with a name like its own', 'value %,value\n1,40\n1,44\n'],
  ['a lone column of decimal commas', 'value\n41,5\n42,5\n'],
])('%s does not shift the column', async (_, table) => {
  expect((await reading({ take: 'mean' }, table)).score).toBe(42);
});

test('a count keeps the records that look like remarks', async () => {
  const table = 'To do,,\n,title,due\n#12,Fix it,\n2,Ship it,Friday\nBuy milk,,\n';
  expect((await reading({ take: 'count' }, table)).details.value).toBe(3);
});

test('a window of days is by the calendar of the workspace', async () => {
  const dimensions = {
    past: { file: 's.csv', date: 'at', take: 'sum', lastDays: 1 },
    next: { file: 's.csv', date: 'at', take: 'sum', nextDays: 1 },
  };
  const table = 'at,value\n2026-03-13T14:59Z,1\n2026-03-13T15:00Z,2\n2026-03-14 23:59,4\n2026-03-15 00:00,8\n';
  const { store } = await balanced({ dimensions }, { 's.csv': table }, { timezone: 'Asia/Tokyo' });
  expect((await currentSnapshot(store)).dimensions.map(({ score }) => score)).toEqual([2, 6]);
});

test.each([
  ['s.json', {}, '42'],
  ['s.json', { value: 'a.b' }, '{"a": {"b": "42"}}'],
  ['s.json', { take: 'mean' }, '{"days": [{"value": 40}, {"value": null}, {"value": 44}]}'],
  ['s.json', { take: 'sum', records: 'x.days' }, '{"x": {"days": [40, 2], "tags": []}}'],
  ['s.json', { where: { done: 'false' } }, '[{"done": true, "value": 1}, {"done": false, "value": 42}]'],
  ['s.jsonl', { date: 'ts' }, `{"ts": ${NOON}, "value": 42}\n\n{"ts": "2026-03-13", "value": 1}`],
  ['s.txt', { scale: { 'All good': 42, none: 0 } }, 'all-good\n'],
  ['s.txt', { scale: { 'A-': 42, 'A+': 100 } }, 'a-'],
  ['s.txt', { unit: 'percent' }, '42 %'],
  ['s.csv', { take: 'mean', scale: { good: 66, average: 30 } }, 'value\ngood\nAverage\naverage\n'],
  ['s.csv', { take: 'sum', where: { mood: 'average' } }, 'mood,value\ngood,1\naverage,42\n'],
  ['s.csv', { take: 'sum', where: { rank: '1' } }, 'rank,value\n1.0,40\n1,2\n1.5,7\n10,7\n'],
  ['s.csv', { take: 'sum' }, 'value\n(5)\n47\n'],
  ['s.csv', { take: 'sum' }, 'task,value\nTotal rewrite,40\nb,2\nSum of value,42\nWeekly total:,42\n'],
  ['s.csv', { take: 'sum' }, 'value,note\n40,"""Two""\nlines"\n2,a 5" disk\n'],
])('%s with %j reads %s', async (file, declared, contents) => {
  expect((await reading(declared, contents, file)).score).toBe(42);
});

test.each([
  ['s.json', {}, '{"a": 1,\n}', 's.json:2: this is not JSON'],
  ['s.jsonl', {}, '{"value": 1}\n{"val', 's.jsonl:2: this line is not JSON'],
  ['s.json', {}, '{"unread": 1}', 'no record has "value". It has "unread"'],
  ['s.json', {}, '{"a": [], "b": []}', 'holds the lists "a", "b"'],
  ['s.json', {}, '[1, 2]', 'Set date, so that the latest is known'],
  ['s.json', { take: 'count' }, '{"error": "unauthorized"}', 'has no list at its top to count'],
  ['s.txt', { take: 'count' }, '{"data": {"items": [1, 2]}}', 'Give the path to one in "records". It has "data"'],
  ['s.csv', { take: 'sum' }, 'value,note\n1,"5 inch\n2,x\n3,"y"\n', 's.csv:2: a quote opens here'],
  ['s.json', {}, '101', '101 is not a score from 0 to 100'],
  ['s.json', { scale: { up: 100 } }, '"down"', 'is not in the scale, which has up'],
])('%s with %j cannot read %s', async (file, declared, contents, cause) => {
  expect((await reading(declared, contents, file)).details.problem).toContain(cause);
});

test('an export that stopped is stale, and not a sum of 0', async () => {
  const training = { date: 'date', take: 'sum', lastDays: 7 };
  const old = 'date,value\n2026-03-01,40\n';
  expect(await reading(training, old)).toMatchObject({ score: null, details: { unknown: 'stale' } });
  expect((await reading({ ...training, ageOf: 'source' }, old)).score).toBe(0);
  expect((await reading({ ...training, ageOf: 'source', take: 'mean' }, old)).details.unknown).toBe('missing');
});

test('data is known up to its greatest age, and a bare date ages from its end', async () => {
  const dimensions = { file: { file: 'a', maxAgeHours: 12 }, day: { file: 'b.csv', date: 'date', maxAgeHours: 24 } };
  const { store, clock } = await balanced({ dimensions }, { a: '50', 'b.csv': 'date,value\n2026-03-13,50' });
  const scores = async () => (await currentSnapshot(store)).dimensions.map(({ score }) => score);
  clock.now += 12 * HOUR;
  expect(await scores()).toEqual([50, 50]);
  clock.now += 1;
  expect(await scores()).toEqual([null, null]);
});

test('a command gets only its secrets, and one that fails or hangs leaves the others their scores', async () => {
  const dimensions = {
    named: { command: 'echo "$LEVEL"', secrets: 'LEVEL' },
    unnamed: { command: 'echo "$LEVEL"' },
    failing: { command: 'echo 50; echo "no such key $TOKEN" >&2; exit 3', secrets: 'TOKEN' },
    hanging: { command: 'sleep 60', timeoutSeconds: 0.1 },
  };
  const { store, box } = await balanced({ dimensions }, { '.env': 'LEVEL=77\nTOKEN=t0ps3cret-9f8e7d\n' });
  const snapshot = await currentSnapshot(store);
  expect(snapshot.dimensions.map(({ score, gap }) => score ?? gap)).toEqual([
    77,
    "its command's output is empty",
    expect.stringMatching(/^its command exited 3: no such key (?!t0p)/),
    'its command gave no answer in 0.1 s',
  ]);
  box.write('.auto-disabled', '');
  expect((await currentSnapshot(store)).dimensions[0].gap).toContain('the kill switch is on');
});
