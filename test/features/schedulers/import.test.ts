import fs from 'node:fs';
import os from 'node:os';
import { parse as parseEnv } from 'dotenv';
import { describe, expect, test } from 'vitest';
import { localDialect, systemZone } from '../../../src/adapters/schedulers/crontab/dialect.ts';
import { cronbox } from '../../support/cron.ts';

const IMPORT = 'loopkeeper import crontab --yes';
const TABLE =
  '# mine\nAPI_KEY = "s3cret #value"\nGREETING=hi\n0 7 * * Mon-Fri echo "$GREETING $API_KEY" >> out.log 2>&1\n@daily date\n';

describe('an imported job does what its line did', () => {
  test.each([
    ['output for the mail', '@hourly echo out; echo err >&2; exit 4'],
    ['input after %', "@hourly cat > file%one 'two'%100\\% \\x"],
    ['an escaped %', "@hourly printf '\\%s-\\%s' a 'b\\\\c' > file"],
    ['a log', '@hourly sh -c "echo out; echo err >&2" >> file 2>&1 # why'],
    ['a log under cd', '@hourly cd sub && pwd >> ../file 2>&1'],
    ['errors only to a file', '@hourly sh -c "echo out; echo err >&2" 2> $HOME/file'],
    ['2>&1 before the file', '@hourly sh -c "echo out; echo err >&2" 2>&1 >> ~/file'],
    ['data from the last command', '@hourly echo a; echo b > file'],
    ['a name that the shell works out', '@hourly echo a >> $(echo file)'],
    ['a > in quotes', "@hourly echo 'a > file'"],
    ['data after a cd to a folder that is gone', '@hourly cd gone && echo a > ~/file'],
    ['data after a cd', '@hourly cd sub && echo a > ../file'],
    ['data made from the old file', '@hourly echo "$(cat fil?) new" > file'],
    ['data from an input that is gone', '@hourly cat < gone > file'],
    ['a file that is only emptied', '@hourly cd sub && > ../file'],
    ['a file that a later one replaces', '@hourly echo a > file > other'],
    ['a redirection among the words', '@hourly echo a > other b >> file'],
    ['a log of the last command only', '@hourly echo a && echo b >> file 2>&1'],
    ['a log of a group', '@hourly { echo a; echo b >&2; } >> file 2>&1'],
    ['bash', 'SHELL=/bin/bash\n@hourly echo {a,b} &>> file'],
    ['a variable in the path', 'F=file\n@hourly echo a >> "$HOME/$F"'],
  ])('%s', async (_, line) => {
    const box = cronbox({ '../sub/x': '', '../file': 'old\n' }, `${line}\n`);
    const effect = (words) => {
      box.write('../file', 'old\n');
      const { code, mail } = box.fire(words);
      return { code, mail, file: box.read('../file') };
    };
    const before = effect('');
    const { json } = await box.run(`${IMPORT} --json`);
    expect(effect(` ${json.jobs[0].name} --scheduled`)).toEqual(before);
    expect(box.finished(json.jobs[0].name)).toHaveLength(1);
  });

  test.each(['cd sub && echo a > ../file', 'cd gone && echo a > ~/file', 'echo a > file'])(
    'wrapped in place, "%s" leaves its file alone when the run is skipped',
    async (command) => {
      const box = cronbox({ cron: `@hourly ${command}\n`, '../sub/x': '', '../file': 'old\n' });
      const [{ name }] = (await box.run(`${IMPORT} cron --in-place --json`)).json.jobs;
      const fire = () => box.fire(`.cjs ${name} `, box.read('cron')) && box.read('../file');
      expect(fire()).toBe(command.includes('gone') ? 'old\n' : 'a\n');
      box.write('../file', 'old\n');
      await box.run(`loopkeeper config set jobs.${name}.enabled false`);
      expect(fire()).toBe('old\n');
    },
  );

  test('with exactly its environment, folder and MAILTO, whatever later lines set', async () => {
    const box = cronbox(
      {},
      'A = x y\nTOKEN=t\n@daily env > one\nPATH=/bin\nMAILTO=ops\nTZ=Asia/Tokyo\nA=2\nB=$HOME/b\n@daily env > two\nMAILTO=""\nC=3\n',
    );
    const seen = (file) =>
      box
        .read(`../${file}`)
        .split('\n')
        .filter((row) => !row.startsWith('LOOPKEEPER_'))
        .sort();
    const before = ['one', 'two'].map((file) => box.fire(file) && seen(file));
    const { jobs } = (await box.run(`${IMPORT} --json`)).json;
    box.remove('../one');
    box.remove('../two');
    expect(jobs.map(({ name }) => box.fire(` ${name} --scheduled`).to)).toEqual([os.userInfo().username, 'ops']);
    expect(['one', 'two'].map(seen)).toEqual(before);
  });

  test('filling both its own log and the run log, with no new limit', async () => {
    const box = cronbox({}, '@daily echo hello >> my.log 2>&1\n');
    await box.run(IMPORT);
    expect(box.jobs()).toEqual({
      'echo-hello': {
        schedule: '@daily',
        command: 'echo hello',
        cwd: '~',
        stdoutFile: 'my.log',
        stderrFile: 'my.log',
        quiet: false,
        keepLeftovers: true,
      },
    });
    expect(box.fire(' echo-hello ').mail).toBe('');
    expect(box.read('../my.log')).toBe('hello\n');
    expect((await box.run('loopkeeper logs echo-hello')).stdout).toContain('hello');
  });

  test.skipIf(process.platform !== 'linux')('still kept out by its flock', async () => {
    const box = cronbox({}, '@daily flock -n held touch ran\n');
    await box.run(IMPORT);
    const { code } = await box.shell(`flock ../held loop-run touch-ran`);
    expect([code, box.exists('../ran')]).toEqual([1, false]);
  });
});

test('without --yes or a terminal it only shows the change, and never a secret', async () => {
  const box = cronbox({}, TABLE);
  for (const flags of ['', ' --yes --dry-run']) {
    const { stdout, code } = await box.run(`loopkeeper import crontab${flags}`);
    expect(code).toBe(0);
    expect(stdout).toMatch(/^\+ {3}date:$.*^- @daily date$.*Nothing was changed/ms);
    expect(stdout).not.toContain('s3cret');
    expect(stdout).toMatch(/was: API_KEY.*<moved to \.env>/);
  }
  expect([box.tab(), box.read('loopkeeper.yaml'), box.exists('.env')]).toEqual([TABLE, '', false]);
});

test.skipIf(process.platform !== 'linux').each([
  ['y', 0],
  ['n', 1],
])('a terminal is asked, and answers %s', async (answer, originals) => {
  const box = cronbox({}, '@daily uptime -p\n');
  const { stdout } = await box.shell('script -qec "loopkeeper import crontab" /dev/null', { input: `${answer}\n` });
  expect(stdout).toContain('[y/N]');
  expect(box.matching('uptime -p')).toHaveLength(originals);
});

test('secrets move to .env, comments stay, a rerun does nothing, and --remove undoes it', async () => {
  const yaml = '# top\njobs:\n  # mine\n  own: { timeoutSeconds: 5 } # keep\n';
  const box = cronbox({ 'loopkeeper.yaml': yaml, '.env': '# note\nOLD=1' }, TABLE);
  await box.run(IMPORT);
  expect(box.tab() + box.read('loopkeeper.yaml')).not.toContain('s3cret');
  expect(parseEnv(box.read('.env'))).toEqual({ OLD: '1', API_KEY: 's3cret #value' });
  expect(fs.statSync(box.at('.env')).mode & 0o777).toBe(0o600);
  expect(box.read('.gitignore')).toContain('/.env');
  expect(box.read('loopkeeper.yaml').startsWith(yaml)).toBe(true);
  box.fire(' echo-greeting-api-key ');
  expect(box.read('../out.log')).toBe('hi s3cret #value\n');

  const imported = box.snapshot();
  expect((await box.run(IMPORT)).stdout).toContain('nothing to import');
  expect((await box.run('loopkeeper crontab --install')).stdout).toContain('Nothing to change');
  expect(box.snapshot()).toEqual(imported);
  await box.run(`${IMPORT} --remove`);
  expect([box.tab(), box.read('loopkeeper.yaml')]).toEqual([TABLE, yaml]);
});

test('a job that was built on survives an undo, and comes back with the next import', async () => {
  const box = cronbox({}, '@daily date\n');
  await box.run('loopkeeper crontab --install');
  await box.run(IMPORT);
  box.append('loopkeeper.yaml', '    timeoutSeconds: 9\n');
  await box.run(`${IMPORT} --remove`);
  expect(box.jobs().date).toMatchObject({ enabled: false, timeoutSeconds: 9 });
  expect(box.line('date').field).toBe('date');
  expect(box.matching('freshness-watchdog')).toHaveLength(1);
  await box.run(IMPORT);
  expect(Object.keys(box.jobs())).toEqual(['date']);
  expect(box.jobs().date.timeoutSeconds).toBe(9);
  expect(box.line('date').field).toContain('loop-run');
});

test('"crontab --remove" puts the lines back too, and a later install does not double them', async () => {
  const box = cronbox({}, TABLE);
  await box.run(IMPORT);
  await box.run('loopkeeper crontab --remove');
  expect(box.tab()).toBe(TABLE);
  expect((await box.run('loopkeeper crontab --install')).stderr).toContain('date is left out');
  expect(box.line('date').field).toBe('date');
});

test.each(['kill-caller', 'fail-write'])('after %s between its writes, each job is scheduled once', async (mode) => {
  const box = cronbox({ [`../${mode}`]: '' }, '@daily date >> log\n');
  expect((await box.run(IMPORT)).code).not.toBe(0);
  expect(Object.keys(box.jobs())).toEqual(['date']);
  box.remove(`../${mode}`);
  await box.run('loopkeeper crontab --install');
  expect(box.line('date').field).toBe('date >> log');
  await box.run(IMPORT);
  expect(Object.keys(box.jobs())).toEqual(['date']);
  expect(box.line('date').field).toContain('loop-run');
});

test('names are distinct, and do not depend on the order of the lines', async () => {
  const lines = ['@daily ./sync.sh a', '@daily ./sync.sh b', '@hourly ./sync.sh a', '@daily ./own.sh'];
  const namesOf = async (rows) => {
    const box = cronbox({ 'loopkeeper.yaml': 'jobs:\n  own:\n' }, `${rows.join('\n')}\n`);
    return (await box.run(`${IMPORT} --json`)).json.jobs.map(({ name }) => name);
  };
  const names = await namesOf(lines);
  expect(new Set([...names, 'own']).size).toBe(5);
  expect(await namesOf(lines.toReversed())).toEqual(names.toReversed());
  expect(new Set(await namesOf([lines[0], lines[0]])).size).toBe(2);
});

test('the same line added later under other variables is another job', async () => {
  const box = cronbox({}, 'SITE=a\n@daily date\n');
  await box.run(IMPORT);
  box.setTab(`${box.tab()}SITE=b\n@daily date\n`);
  await box.run(IMPORT);
  expect(Object.values(box.jobs()).map(({ env }) => env.SITE)).toEqual(['a', 'b']);
  expect(box.matching(' date')).toHaveLength(2);
});

test('what cannot be taken is listed, and goes on running with its secret', async () => {
  const left = [
    '0 0 30 2 * never',
    '@daily curl -H "Authorization: Bearer abcdefghijklmnop" x',
    '@daily loop-run x -- true',
    'oops',
    'KEY=other',
    '@daily clash',
  ];
  const box = cronbox({}, `KEY=first\n@daily date\n${left.join('\n')}\n`);
  const { json, stderr } = await box.run(`${IMPORT} --json`);
  expect(json.skipped.map(({ line }) => line)).toEqual([3, 4, 5, 6, 8]);
  expect(stderr).toContain('Line 8 of your crontab is left as it is: its KEY is not the one');
  expect(box.tab()).toContain(left.join('\n'));
  expect(box.line('never').env.KEY).toBe('first');
  expect(Object.keys(box.jobs())).toEqual(['date']);
});

test.runIf(/UTC/.test(systemZone()) && localDialect({}).name !== 'cronie')(
  'a schedule keeps its real time, or is not taken',
  async () => {
    const table = 'CRON_TZ=Asia/Tokyo\n0 20 * * fri date\n*/15 * * * * uptime\n';
    const india = cronbox({ 'loopkeeper.yaml': 'timezone: Asia/Kolkata\n' }, table);
    expect((await india.run(IMPORT)).stdout).toContain('does not schedule by CRON_TZ');
    expect(india.jobs()).toMatchObject({ date: { schedule: '30 1 * * 6' }, uptime: { schedule: '*/15 * * * *' } });

    const london = cronbox({ 'loopkeeper.yaml': 'timezone: Europe/London\n' }, table);
    expect((await london.run(IMPORT)).stderr).toMatch(/Line 2 .*keeps that time all year/);
    expect(Object.keys(london.jobs())).toEqual(['uptime']);
  },
);

describe('from a file', () => {
  test('lines that are also installed are taken out of the crontab, and the file is left alone', async () => {
    const file = '\ufeff@daily date\r\n@hourly uptime';
    const box = cronbox({ cron: file }, '@daily date\n@daily other\n');
    await box.run(`${IMPORT} cron`);
    expect(['date', 'uptime', 'other'].map((job) => box.line(job).field.includes('loop-run'))).toEqual([
      true,
      true,
      false,
    ]);
    expect((await box.run(`${IMPORT} cron --json`)).json.changed).toBe(false);
    await box.run(`${IMPORT} cron --remove`);
    expect([box.tab(), box.read('cron'), box.jobs()]).toEqual(['@daily date\n@daily other\n', file, {}]);
  });

  test('a job is still known after its variables are edited, and a changed line is pointed out', async () => {
    const box = cronbox({ cron: 'A=x\n@daily date\n' }, 'A=y\n@daily date\n');
    await box.run(`${IMPORT} cron`);
    expect(box.jobs().date.env).toEqual({ A: 'y' });
    expect((await box.run(`${IMPORT} cron --json`)).json.changed).toBe(false);
    box.write('cron', '@hourly date\n');
    expect((await box.run('loopkeeper import crontab cron')).stdout).toContain('date has the same command');
  });

  test('--in-place wraps them there, and --remove unwraps them', async () => {
    const file = `${TABLE}@hourly cat%100\\% it's\n`;
    const box = cronbox({ cron: file });
    await box.run(`${IMPORT} cron --in-place`);
    const wrapped = box.read('cron');
    expect(box.tab()).toBeUndefined();
    expect(wrapped).not.toContain('s3cret');
    expect(box.jobs().date).toEqual({ schedule: '@daily', cwd: '~', secrets: ['API_KEY'], keepLeftovers: true });
    expect(box.fire('.cjs cat ', wrapped).mail).toBe("100% it's\n");
    box.fire(' echo-greeting-api-key ', wrapped);
    expect(box.read('../out.log')).toBe('hi s3cret #value\n');
    expect(box.finished('cat')).toHaveLength(1);
    expect(box.matching('freshness-watchdog', wrapped)).toHaveLength(1);

    expect((await box.run(`${IMPORT} cron --in-place --json`)).json).toMatchObject({ changed: false, skipped: [] });
    expect((await box.run('loopkeeper crontab --install --file cron --json')).json.changed).toBe(false);
    expect((await box.run(`${IMPORT} cron --remove`)).stdout).toMatch(/Put back .* Load the file as usual: crontab /);
    expect([box.read('cron'), box.jobs()]).toEqual([file, {}]);
  });

  test.each([
    ['nowhere', 'does not exist'],
    ['bin', 'is a folder'],
    ['wide', 'Save it as UTF-8'],
  ])('%s is refused', async (file, why) => {
    const box = cronbox({ wide: Buffer.from('@daily date\n', 'utf16le') });
    expect(await box.run(`${IMPORT} ${file}`)).toMatchObject({ code: 2, stderr: expect.stringContaining(why) });
  });
});
