import fs from 'node:fs';
import { expect } from 'vitest';
import { fleetTest, WAITS, withPostgres } from '../../support/fleet.ts';
import { isRunning, until } from '../../support/sandbox.ts';
import { mail, NOTIFY } from '../../support/watching.ts';

const newFleet = withPostgres();

const isPaused = async (box, job = 'digest') => (await box.run(`schedule-gate ${job} --json`)).json.skip === 'paused';

fleetTest.each([
  ['a command', (box) => box.run('loopkeeper pause')],
  ['touch', (box) => box.shell('touch .auto-disabled')],
])('a pause by %s holds on a machine that has not yet heard of the last resume', async (_how, pause) => {
  const [a, b] = (await newFleet()).machines('a', 'b');
  await b.run('loopkeeper pause');
  await a.run('loopkeeper resume');
  await pause(b);
  expect([await isPaused(b), await isPaused(a)]).toEqual([true, true]);
  await a.run('loopkeeper resume');
  expect(await isPaused(b)).toBe(false);
});

fleetTest('a resume that arrives late does not lift a pause that was repeated since', async () => {
  const [a, b] = (await newFleet()).machines('a', 'b');
  await a.run('loopkeeper pause');
  const since = fs.statSync(a.at('.auto-disabled')).mtimeMs;
  expect(await isPaused(b)).toBe(true);
  a.remove('.auto-disabled');
  await b.run('loopkeeper pause');
  expect([await isPaused(a), await isPaused(b)]).toEqual([true, true]);
  for (const box of [a, b]) expect(fs.statSync(box.at('.auto-disabled')).mtimeMs).toBeCloseTo(since, 0);
});

fleetTest('a pause outlasts a database that has gone back to an earlier state', async () => {
  const fleet = await newFleet();
  const [a, b] = fleet.machines('a', 'b');
  for (const verb of ['pause', 'resume']) await a.run(`loopkeeper ${verb}`);
  await fleet.query('CREATE TABLE saved AS TABLE loopkeeper.pauses');
  await a.run('loopkeeper pause');
  await fleet.query('TRUNCATE loopkeeper.pauses; INSERT INTO loopkeeper.pauses TABLE saved');
  expect([await isPaused(a), await isPaused(a), await isPaused(b)]).toEqual([true, true, true]);
});

fleetTest('a job that is renamed on one machine stays paused on the others, and keeps what it has spent', async () => {
  const fleet = await newFleet({ jobs: { digest: { dailyUsd: 1, maxRunUsd: 0.6, command: 'true' } } });
  const [a, b] = fleet.machines('a', 'b');
  await b.run('loop-run digest');
  await a.run('loopkeeper pause digest');
  expect((await a.run('loopkeeper config set jobs.digest summary --rename')).stdout).toContain('with its 1 run');
  expect([await isPaused(a, 'summary'), await isPaused(b)]).toEqual([true, true]);
  await a.run('loopkeeper resume summary');
  expect((await a.run('loop-run summary')).stderr).toContain('it has spent $0.60 of its own dailyUsd');
});

fleetTest("what a job has left running is ended by another machine's kill switch", async () => {
  const [a, b] = (await newFleet({ fleet: { leaseSeconds: 8 } })).machines('a', 'b');
  await a.run('loop-run digest --', ['sh', '-c', `sh -c '${WAITS}' > /dev/null 2>&1 &`]);
  const pid = await until(() => a.exists('pid') && Number(a.read('pid')));
  await b.run('loopkeeper pause');
  await until(() => a.ledger('runs', { type: 'leftovers.ended' })[0]).finally(() => a.write('go', ''));
  expect(isRunning(pid)).toBe(false);
});

fleetTest('checking a backup that was made during a pause does not pause the fleet', async () => {
  const fleet = await newFleet();
  const [a, b] = fleet.machines('a', 'b');
  const digest = await a.begin('digest');
  await a.run('loopkeeper pause other');
  await a.run('workspace-upkeep --to ../backups');
  await digest.finish();
  await a.run('loopkeeper resume other');
  const env = { FLEET_URL: fleet.url };
  expect((await a.run('loopkeeper restore ../backups --dry-run --home ../new', { env })).code).toBe(0);
  expect(await isPaused(b, 'other')).toBe(false);
});

fleetTest('a long pause is told by one machine', async () => {
  const fleet = await newFleet({ notify: NOTIFY, fleet: { silentMinutes: 0 } });
  const boxes = fleet.machines('a', 'b');
  await boxes[0].run('loopkeeper pause');
  const later = new Date(Date.now() + 30 * 3_600_000).toISOString();
  for (const box of boxes) await box.run(`freshness-watchdog --at ${later}`);
  expect(boxes.flatMap(mail).filter((text) => text.includes('has been paused'))).toHaveLength(1);
});

fleetTest('a resume, a list or a sum that cannot see the fleet says so', async () => {
  const fleet = await newFleet();
  const cut = fleet.machine('a', {}, { url: fleet.url.replace(/\w+$/, 'nowhere') });
  expect((await cut.run('loopkeeper resume')).stderr).toContain('may be paused on the other machines');
  for (const verb of ['runs', 'spend'])
    expect((await cut.run(`loopkeeper ${verb}`)).stderr).toContain("may lack the other machines' latest runs");
});

fleetTest("a local job that runs without its record heeds another machine's kill switch", async () => {
  const [a, b] = (await newFleet({ jobs: { backup: { local: true } } })).machines('a', 'b');
  await a.run('loop-run backup -- true');
  a.write('state/runs.jsonl', `${a.read('state/runs.jsonl')}not a record\n`);
  const { wrapper, pid } = await a.begin('backup');
  await b.run('loopkeeper pause');
  await until(() => !isRunning(pid)).finally(() => a.write('go', ''));
  expect((await wrapper).stderr).toMatch(/Its run is recorded later\.\n.*ended by the kill switch/s);

  await b.run('loopkeeper resume');
  expect((await a.run('loop-run backup -- echo ran')).stdout).toBe('ran\n');
  await b.run('loopkeeper pause');
  expect(await a.run('loop-run backup -- echo ran')).toMatchObject({
    stdout: '',
    stderr: expect.stringContaining('backup skipped'),
  });
});
