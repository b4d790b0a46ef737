import { describe, expect, test } from 'vitest';
import { parseEnv } from '../../src/base/secrets/env-file.ts';
import { doubtsIn } from '../../src/config/doubts.ts';
import { editConfigText } from '../../src/config/edit/edit.ts';
import { loadConfig } from '../../src/config/load.ts';
import { features, parseConfig, schema } from '../support/features.ts';
import { sandbox } from '../support/sandbox.ts';

const job = (line) => `jobs:\n  a:\n    ${line}\n`;
const read = (line) => parseConfig(job(line), 'f').jobs.a;

describe('a # in .env', () => {
  test.each([
    ['A=#abcd', '#abcd'],
    ['A = #abcd', '#abcd'],
    ['A=ab cd#efgh', 'ab cd#efgh'],
    ['export A=a#b#c# # the key', 'a#b#c#'],
    ['A=https://x.test/#/a', 'https://x.test/#/a'],
    ['A=it"s#1', 'it"s#1'],
    ['A="a #b"# note', 'a #b'],
    ["A='a#b\nc#d' #note", 'a#b\nc#d'],
    ['A=abc #note', 'abc'],
    ['A= # to do', ''],
    ['A = # to do', ''],
    ['A=# to do', ''],
    ['## A=1\n#A=2\n  #A=3', undefined],
  ])('%j', (line, value) => {
    expect(parseEnv(`${line}\nZ=z\n`)).toEqual({ A: value, Z: 'z' });
  });

  test('the job gets the whole value, and the ledger none of it', async () => {
    const box = sandbox({
      '.env': 'A=two words#and-more\r\n',
      'loopkeeper.yaml': job('{ command: "printenv A; printenv A >&2; false", secrets: A }'),
    });
    expect((await box.run('loop-run a')).stdout).toBe('two words#and-more\n');
    expect(box.finished('a')[0].error).toMatch(/\[redacted\]$/);
  });
});

describe("a # between a command's own quotes", () => {
  test.each([
    ['claude -p "Fix issue #12 and stop"', ''],
    ['grep -c \' # \' notes | tee "a #b"', '   # nightly'],
    ['echo "a \\" #1: b"', " #it's fine"],
    ['echo "done"', ' # "quoted" remark'],
    ["echo it\\'s", " # that's all"],
  ])('%s', (command, comment) => {
    expect(read(`command: ${command}${comment}`).command).toBe(command);
  });

  test('an edit replaces all of it', () => {
    const edited = editConfigText(
      job('command: echo "a #1" # why'),
      [{ path: ['jobs', 'a', 'command'], value: 'b' }],
      'f',
      schema,
    );
    expect(edited).toBe(job('command: b # why'));
  });
});

test.each([
  ['9am-5pm', 540, 1020],
  ['12 AM - 12:30 PM', 0, 750],
  ['10pm–6am', 1320, 360],
  ['9-5', 540, 300],
])('hours: %s', (given, from, to) => {
  expect(read(`hours: ${given}`).hours).toEqual({ from, to });
});

test.each(['1-5pm', '13pm-2am', '9-', '9-12-17'])('hours: %s is a mistake', (given) => {
  expect(() => read(`hours: ${given}`)).toThrow('must be a range of hours');
});

describe('a value with two readings', () => {
  test.each([
    ['command: echo Fix issue #12 and stop', 'f:3: jobs.a.command stops before "#12 and stop"'],
    ['command:\n      - post\n      - to #alerts', 'f:5: jobs.a.command stops before "#alerts"'],
    ['env:\n      COLOUR: #ff0000', 'f:4: jobs.a.env.COLOUR stops before "#ff0000"'],
    ['failWhen:\n      output: error #5', 'jobs.a.failWhen.output stops before "#5"'],
    ['env: { HOSTS: a,b }', 'jobs.a.env.b has no value'],
    ['cwd: ~', 'For your home folder'],
    ['hours: 9-5', 'is read as 09:00-05:00, across midnight. Write that, or 09:00-17:00'],
    ['hours: "08:30 – 4:30"', '08:30-16:30'],
    ['hours: 12-1', '12:00-13:00'],
  ])('%j is named', (line, doubt) => {
    expect(doubtsIn(job(line), 'f', schema)).toEqual([expect.stringContaining(doubt)]);
  });

  test.each([
    'command: backup # nightly',
    'command: backup   #nightly',
    'command: "backup" #nightly',
    'command: echo "issue #12"',
    'timeoutSeconds: 300 #five minutes',
    'schedule: 0 7 * * * #daily',
    'env: #later',
    'env: { hours: 9-5 }',
    ...['22-6', '5-22', '09:00-05:00', '9-0', '9am-5am', '13-1'].map((range) => `hours: ${range}`),
  ])('%j has one', (line) => {
    expect(doubtsIn(job(line), 'f', schema)).toEqual([]);
  });

  test('stops no job, and is named by config get and set, also in an agent loop', async () => {
    const box = sandbox({
      'loopkeeper.yaml': job('command: echo Fix #12\n    hours: 9-5'),
      'loops/b.md': '---\ngoal: Look.\nhours: 8-6\n---\nGo.',
    });
    expect((await box.run('schedule-gate a --at 2026-03-02T03:00:00Z')).code).toBe(0);
    expect((await box.run('loopkeeper config get jobs.a.hours')).stderr).toMatch(
      /yaml:3: .*\n.*yaml:4: .*\n.*b.md:3: /,
    );
    expect((await box.run('loopkeeper config set jobs.a.hours 10-4')).stderr).toContain('10:00-16:00');
  });

  test('is named once for each edit, and not on every start', async () => {
    const box = sandbox({ 'loopkeeper.yaml': job('hours: 9-5') });
    const told = [];
    const load = () =>
      loadConfig(box.at('loopkeeper.yaml'), box.at('state/good'), features, true, (doubt) => told.push(doubt));
    await load();
    await load();
    expect(told).toHaveLength(1);
  });
});

test.each([
  ['stdoutFile: ~/logs/a-$(date +%F).log', "$(date +%F). A name that changes belongs in the job's command."],
  ['stderrFile: a-`date +%F`.log', "`date +%F`. A name that changes belongs in the job's command."],
  ['cwd: $HOME/work', '$HOME. Write ~ for your home.'],
  ['mustUpdate: $HOMEWORK/notes.md', "$HOMEWORK. A name that changes belongs in the job's command."],
  ['stdoutFile: cost-in-$.log', undefined],
  ['command: echo $HOME', undefined],
  ['env: { cwd: $HOME }', undefined],
])('a path that only a shell would fill in is doubted: %s', (line, ending) => {
  const [doubt] = doubtsIn(job(line), 'f', schema);
  expect(doubt?.replace(/^f:3: jobs\.a\.\w+ is taken as it is written, with no shell to fill in /, '')).toBe(ending);
});
