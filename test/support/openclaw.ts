import path from 'node:path';
import { sandbox } from './sandbox.ts';

export const hostJob = (id, timeoutSeconds, more = {}) => ({
  id,
  name: `name-${id}`,
  enabled: true,
  schedule: { kind: 'every', everyMs: 3_600_000 },
  payload: { kind: 'agentTurn', message: 'work', timeoutSeconds },
  ...more,
});

export const TIMED_OUT = { status: 'error', error: 'cron: job execution timed out' };

export function hostRun(jobId, runAtMs, seconds, more = {}) {
  const durationMs = seconds * 1000;
  return { ts: runAtMs + durationMs, jobId, action: 'finished', status: 'ok', runAtMs, durationMs, ...more };
}

/** Runs an hour apart, the last an hour ago. Each is its seconds, or `[seconds, more]`. */
export const hourly = (jobId, runs) =>
  runs.map((run, i) => hostRun(jobId, Date.now() - (runs.length - i) * 3_600_000, ...[run].flat()));

/** The files of an OpenClaw state folder under `claw/`, for `sandbox`. */
export function stateFolder(jobs, runs) {
  const files = { 'claw/cron/jobs.json': JSON.stringify({ version: 1, jobs }) };
  for (const run of runs) {
    const file = `claw/cron/runs/${run.jobId}.jsonl`;
    files[file] = `${files[file] ?? ''}${JSON.stringify(run)}\n`;
  }
  return files;
}

/** A sandbox whose host is the fake CLI. */
export function withGateway(generation, jobs, runs, config = '') {
  const command = [process.execPath, path.join(import.meta.dirname, 'fake-openclaw.cjs'), 'claw.json'];
  const box = sandbox({
    'loopkeeper.yaml': `hosts: { openclaw: { command: ${JSON.stringify(command)} } }\n${config}`,
    'claw.json': JSON.stringify({ generation, jobs, runs }),
  });
  const state = () => JSON.parse(box.read('claw.json'));
  const gateway = {
    limit: (id) => state().jobs.find((job) => job.id === id).payload.timeoutSeconds,
    calls: () => box.read('claw.json.calls').trim().split('\n'),
    change(how) {
      const changed = state();
      how(changed);
      box.write('claw.json', JSON.stringify(changed));
    },
  };
  return { box, gateway };
}
