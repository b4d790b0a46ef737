// Under BusyBox's own crond and crontab, with a spool and an account file that only this test sees. It takes two ticks.
import { spawn, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { features } from '../support/features.ts';
import { binary, sandbox, until } from '../support/sandbox.ts';

const BUSYBOX = process.env.LOOPKEEPER_TEST_BUSYBOX ?? '/bin/busybox';
const canRun = process.getuid() === 0 && fs.existsSync(BUSYBOX) && spawnSync('unshare', ['-m', 'true']).status === 0;
if (!canRun) console.warn('Skipping the test under BusyBox: it needs root, and "apt-get install busybox-static".');

const TABLE = String.raw`IGNORED=yes
* * * * * printf '%s\n' "100% a\\b [$IGNORED] [$INHERITED] $PWD" >> percent # a comment
* * * * 7 echo >> sunday
* * * * * echo cut >> hash#not-this
`;

test.skipIf(!canRun)(
  "BusyBox's crond does the same after an import, and fires the block on its days",
  async () => {
    const box = sandbox({ '../spool/cron/crontabs/.keep': '', 'bin/.keep': '' });
    const home = `${box.root}/100%`;
    const days = { sundays: '* * * * 7', 'odd-days': '* * */2 * *', 'odd-sundays': '* * */2 * 0' };
    const jobs = Object.fromEntries([
      ...Object.keys(features.loops).map((job) => [job, { enabled: false }]),
      ...Object.entries(days).map(([job, schedule]) => [job, { schedule, command: `touch ${job}` }]),
    ]);
    box.write(`${home}/loopkeeper.yaml`, JSON.stringify({ jobs }));
    box.write('../passwd', `root:x:0:0::${box.root}:/bin/sh\n`);
    fs.symlinkSync(BUSYBOX, box.at('bin/crontab'));
    const mounts = 'mount --bind ~/passwd /etc/passwd && mount --bind ~/spool /var/spool && exec "$@"';
    const inside = (...argv) => ['-m', 'sh', '-c', mounts, 'sh', ...argv];
    const env = { HOME: box.root, PATH: box.env.PATH };
    const run = (argv, input) => spawnSync('unshare', inside(...argv), { env, input, encoding: 'utf8' });
    const loopkeeper = (line) => run([process.execPath, binary('loopkeeper'), ...line.split(' '), '--home', home]);
    const rows = (file) => (box.exists(file) ? box.read(file).split('\n').slice(0, -1) : []);

    expect(run(['crontab', '-'], TABLE).status).toBe(0);
    const daemon = spawn('unshare', inside(BUSYBOX, 'crond', '-f'), {
      env: { ...env, INHERITED: 'x' },
      stdio: 'ignore',
    });
    onTestFinished(() => void daemon.kill());
    const ticked = async (times) => {
      await sleep(10_000);
      await until(() => rows('../percent').length === times);
    };
    await ticked(1);
    await until(() => box.exists('../sunday') && box.exists('../hash'));

    const { skipped } = JSON.parse(loopkeeper('import crontab --yes --json').stdout);
    expect(skipped.map(({ line }) => line)).toEqual([3, 4]);
    await ticked(2);
    await sleep(10_000);
    expect(rows('../percent')).toEqual(Array(2).fill(`100% a\\b [] [x] ${box.root}`));
    const [isSunday, isOdd] = [new Date().getDay() === 0, new Date().getDate() % 2 === 1];
    expect(Object.keys(days).map((job) => box.exists(`${home}/${job}`))).toEqual([isSunday, isOdd, isSunday && isOdd]);
    expect(box.read(`${home}/state/runs.jsonl`)).toMatch(/"run.finished","job":"printf/);

    loopkeeper('crontab --remove');
    expect(run(['crontab', '-l']).stdout).toBe(TABLE);
  },
  240_000,
);
