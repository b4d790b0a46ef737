import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { CALL, fleetOn, fleetTest, WAITS, withPostgres } from '../../support/fleet.ts';
import { POSTGRES, startPostgres } from '../../support/postgres.ts';
import { startProvider } from '../../support/provider.ts';
import { isRunning, until } from '../../support/sandbox.ts';
import { mail, NOTIFY } from '../../support/watching.ts';

const newFleet = withPostgres();

/** Long enough for a fence to start on a busy machine. */
const LEASE = { leaseSeconds: 8 };

/** It ignores SIGTERM, and leaves its session. */
const STUBBORN = ['sh', '-c', `trap '' TERM INT; setsid sh -c '${WAITS}' & wait`];

/** Tries until the job starts on `box`. Its run fails if the process `pid` is still there then. */
async function takeOver(box, job, pid) {
  const alone = ['sh', '-c', `! grep -qs '^State:.[^Z]' /proc/${pid}/status`];
  await until(async () => (await box.run(`loop-run ${job} --json --`, alone)).json.launch);
  return box.finished(job).at(-1).status;
}

async function withoutDatabase(work) {
  await newFleet.server.stop();
  return work().finally(newFleet.server.start);
}

fleetTest(
  'with the database down, shared jobs skip, calls are refused, local jobs run, and records catch up once',
  async () => {
    const provider = await startProvider();
    const jobs = {
      digest: { command: 'true' },
      backup: { local: true, command: 'true' },
      caller: { local: true, command: CALL },
    };
    const fleet = await newFleet({ notify: NOTIFY, fleet: { leaseSeconds: 4 }, jobs });
    const [a, b] = [fleet.machine('a'), fleet.machine('b', { budget: { dailyUsd: 1 } })];
    for (const box of [b, a]) await box.run('loopkeeper status');

    await withoutDatabase(async () => {
      const down = "the fleet's database cannot be used (connect ECONNREFUSED";
      expect((await a.run('loop-run digest --force')).stderr).toContain(`digest skipped: ${down}`);
      await until(() => mail(a).some((text) => text.includes('shared jobs and paid calls on a wait or are skipped')));
      expect(await a.run('loop-run backup')).toMatchObject({ code: 0, stderr: '' });
      // The budget is another machine's, and is remembered.
      expect((await a.run('loop-run caller', { env: provider.env })).stderr).toContain(
        `its call was refused, because ${down}`,
      );
      expect(provider.bill.calls).toBe(0);
      expect((await a.run('loopkeeper pause other')).stderr).toContain('That holds on this machine alone for now');
      const { code, json } = await a.run('freshness-watchdog --json');
      expect([code, json.jobs.find(({ job }) => job === 'digest').health]).toEqual([1, 'unknown']);
      expect((await a.run('loopkeeper status')).stdout).toContain("! The fleet's database cannot be used");
    });

    for (const box of [a, a]) await box.run('freshness-watchdog');
    expect(mail(a).filter((text) => text.includes('recovered'))).toHaveLength(1);
    const { runs } = (await b.run('loopkeeper runs --json')).json;
    expect(runs.map(({ job }) => job).sort()).toEqual(['backup@a', 'caller@a']);
    expect(b.exists('.auto-disabled.other')).toBe(true);
  },
);

fleetTest('a run, a start and a call all ride out a crash of the database', async () => {
  const provider = await startProvider();
  const fleet = await newFleet({ budget: { dailyUsd: 1 }, fleet: { leaseSeconds: 180 } });
  const [a, b] = fleet.machines('a', 'b');
  const running = a.run('loop-run digest --', ['sh', '-c', `${WAITS}; touch calling; ${CALL}`], { env: provider.env });
  await until(() => a.exists('pid'));
  const { starting } = await withoutDatabase(async () => {
    a.write('go', '');
    const start = b.run('loop-run other -- true');
    await until(() => a.exists('calling') && b.exists('state/locks/other.lock'));
    return { starting: start };
  });
  await Promise.all([running, starting]);
  expect([...a.finished('digest'), ...b.finished('other')]).toMatchObject([{ status: 'ok' }, { status: 'ok' }]);
  expect([provider.bill.calls, await fleet.spentUsd()]).toEqual([1, expect.closeTo(provider.bill.usd, 6)]);
  expect(await fleet.holds()).toEqual([]);
});

fleetTest.each(['SIGKILL', 'SIGSTOP'])(
  'after %s to its wrapper, a job is ended before another machine starts it',
  async (signal) => {
    const fleet = await newFleet({ fleet: LEASE });
    const [a, b] = fleet.machines('a', 'b');
    const wrapper = a.run('loop-run digest --', STUBBORN);
    const pid = await until(() => a.exists('pid') && Number(a.read('pid')));
    wrapper.child.kill(signal);
    expect(await takeOver(b, 'digest', pid)).toBe('ok');
    wrapper.child.kill('SIGCONT');
    await wrapper;
    await a.run('freshness-watchdog');
    const { runs } = (await b.run('loopkeeper runs digest --json')).json;
    expect(runs.map(({ machine, status }) => [machine, status])).toEqual([
      ['b', 'ok'],
      ['a', a.finished('digest')[0].status],
    ]);
  },
);

fleetTest('a run that outlasts its lease several times keeps its lock, and leaves no fence behind', async () => {
  const fleet = await newFleet({ fleet: LEASE });
  const [a] = fleet.machines('a');
  const digest = await a.begin('digest');
  const [{ at, id }] = await fleet.holds();
  await until(async () => (await fleet.holds())[0].expires_at - at > 2.2 * LEASE.leaseSeconds * 1000);
  const fences = () => spawnSync('ps', ['-eww', '-o', 'args']).stdout.toString().includes(`"run":"${id}"`);
  expect([isRunning(digest.pid), fences()]).toEqual([true, true]);
  expect((await digest.finish()).code).toBe(0);
  await until(() => !fences());
});

const hasNamespaces =
  POSTGRES && spawnSync('ip', ['netns', 'list']).status === 0 && spawnSync('unshare', ['-n', 'true']).status === 0;

test.skipIf(!hasNamespaces || process.getuid() !== 0)(
  'a machine that is cut off ends its run before another starts it, passes no cap, and loses no run',
  async () => {
    // The range is set aside for tests of networks, and the link leads only to a namespace of this test's own.
    const [name, net] = [`lk${process.pid}`, `198.18.${process.pid % 250}`];
    const ip = (line) => execFileSync('ip', line.split(' '));
    ip(`netns add ${name}`);
    onTestFinished(() => ip(`netns delete ${name}`));
    ip(`link add ${name} type veth peer name eth0 netns ${name}`);
    for (const line of [`addr add ${net}.1/30 dev ${name}`, `link set ${name} up`]) ip(line);
    for (const line of [`addr add ${net}.2/30 dev eth0`, 'link set eth0 up', 'link set lo up'])
      ip(`-n ${name} ${line}`);
    const server = await startPostgres({ alsoOn: `${net}.1` });
    onTestFinished(server.remove);

    const jobs = { digest: { maxDailyRuns: 2, killGraceSeconds: 300 }, backup: { local: true, command: 'true' } };
    const fleet = fleetOn(await server.database(), { fleet: LEASE, jobs });
    const [far, near] = [fleet.machine('far', {}, { url: fleet.urlAt(`${net}.1`) }), fleet.machine('near')];
    const IP = ['/usr/sbin/ip', '/usr/bin/ip', '/sbin/ip'].find(fs.existsSync);
    const inside = (line) => far.shell(`exec ${IP} netns exec ${name} ${line}`);
    far.write('stubborn', `#!/bin/sh\n${STUBBORN[2]}\n`);
    const wrapper = inside('loop-run digest -- ./stubborn');
    const pid = await until(() => far.exists('pid') && Number(far.read('pid')));

    // Its packets now go unanswered, as on a real network.
    ip(`link set ${name} down`);
    const [status, backup, again] = await Promise.all([
      takeOver(near, 'digest', pid),
      inside('loop-run backup'),
      wrapper.then(() => inside('loop-run digest --json -- true')),
    ]);
    expect([status, backup.code, again.json.skip]).toEqual(['ok', 0, 'fleet']);
    expect(far.finished('digest')).toMatchObject([{ error: expect.stringContaining('could not be renewed for 4 s') }]);

    ip(`link set ${name} up`);
    await until(async () => (await inside('loop-run digest --json -- true')).json.skip === 'daily-runs');
    const { runs } = (await near.run('loopkeeper runs --json')).json;
    expect(runs.map(({ job, machine, status }) => `${job} ${machine} ${status}`).sort()).toEqual([
      'backup@far far ok',
      'digest far error',
      'digest near ok',
    ]);
  },
);

fleetTest.each([
  ['damaged', (line) => [line.slice(9)]],
  ['deleted', () => []],
])("a copy of another machine's run that was %s is fetched again after a repair", async (_how, spoil) => {
  const [a, b] = (await newFleet()).machines('a', 'b');
  for (const job of ['first', 'second']) await b.run(`loop-run ${job} -- true`);
  const jobsSeen = async () => (await a.run('loopkeeper runs --json')).json.runs.map(({ job }) => job);
  expect(await jobsSeen()).toEqual(['second', 'first']);
  const [first, ...rest] = a.read('state/fleet.jsonl').split('\n');
  a.write('state/fleet.jsonl', [...spoil(first), ...rest].join('\n'));
  expect((await a.run('loopkeeper repair')).code).toBe(0);
  expect(await jobsSeen()).toEqual(['second', 'first']);
  expect((await a.run('loopkeeper verify')).code).toBe(0);
});
