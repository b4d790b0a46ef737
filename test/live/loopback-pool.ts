// A Vitest pool whose workers, and all that they start, can reach nothing but their own loopback.
import { fork, spawnSync } from 'node:child_process';
import { networkInterfaces } from 'node:os';
import { ForksPoolWorker } from 'vitest/node';

const UNSHARE = [
  process.getuid() === 0 ? '-n' : '-rn',
  'sh',
  '-c',
  'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"',
  'sh',
];

class LoopbackWorker extends ForksPoolWorker {
  name = 'loopback';

  start() {
    // Without a namespace the worker starts as usual and `requireLoopbackOnly` fails its file, so the others still run.
    const probe = spawnSync('unshare', [...UNSHARE, 'true'], { encoding: 'utf8' });
    if (probe.status !== 0) {
      this.env = { ...this.env, LOOPKEEPER_TEST_NO_NAMESPACE: probe.error?.message ?? probe.stderr.trim() };
      return super.start();
    }
    // Vitest adopts this process instead of starting one. Its channel is a socket pair, which crosses namespaces.
    this._fork ??= fork(this.entrypoint, [], {
      execPath: 'unshare',
      execArgv: [...UNSHARE, process.execPath, ...this.execArgv],
      env: this.env,
      stdio: 'pipe',
      serialization: 'advanced',
    });
    return super.start();
  }
}

export const loopbackPool = { name: 'loopback', createPoolWorker: (options) => new LoopbackWorker(options) };

export function requireLoopbackOnly() {
  const others = Object.keys(networkInterfaces()).filter((name) => name !== 'lo');
  const why = process.env.LOOPKEEPER_TEST_NO_NAMESPACE ?? (others.length ? `${others[0]} can be reached` : undefined);
  if (why === undefined) return;
  throw new Error(
    `The real agents run only in a network namespace with nothing but loopback, and there is none: ${why}. ` +
      'Use "npm run test:live" on Linux with unshare and ip installed, as root or with user namespaces allowed.',
  );
}
