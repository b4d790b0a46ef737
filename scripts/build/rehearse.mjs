// Runs a command of the new build as an ordinary tick would, to see which of its code that takes.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';

const CONFIG = `timezone: UTC
budget: { dailyUsd: 1, monthlyUsd: 9 }
jobs: { tick: { command: 'true', hours: 0-24, timeoutSeconds: 60, maxDailyRuns: 99 } }`;

/** The job is `true`, in a workspace of the build's own, and nothing else is reached. */
const TICKS = { 'loop-run': ['tick', '--', 'true'], 'schedule-gate': ['tick'] };

/**
 * Gives `use` a function that runs a command, with `script` in place of its file. That gives the names of the other files
 * that were loaded, and the script's compiled form, which has only the functions that were called. Where the commands
 * cannot run, as before SQLite's binding is built, `use` is not called.
 */
export async function withRehearsals(use) {
  const home = mkdtempSync(`${tmpdir()}/loopkeeper-build-`);
  const env = { PATH: '/usr/bin:/bin', HOME: home, LOOPKEEPER_HOME: home };
  const tick = (name, ...flags) =>
    spawnSync(process.execPath, [...flags, `bin/${name}.cjs`, ...TICKS[name]], {
      env,
      stdio: 'ignore',
      timeout: 60_000,
    }).status === 0;

  function rehearse(name, script) {
    writeFileSync(`${home}/script`, script);
    if (!tick(name, '--require', './scripts/build/watch-rehearsal.cjs')) return undefined;
    return { loaded: JSON.parse(readFileSync(`${home}/loaded`, 'utf8')), compiled: readFileSync(`${home}/compiled`) };
  }

  try {
    writeFileSync(`${home}/loopkeeper.yaml`, CONFIG);
    // The first start also reads the config and makes the index. Of the two, only the gate fails without SQLite.
    if (tick('loop-run') && tick('schedule-gate')) await use(rehearse);
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
