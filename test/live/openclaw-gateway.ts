import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { installPeer } from './peers.ts';

// The versions differ in the Node they need and in how they are kept offline, and each rejects unknown settings.
const releases = {
  '2026.5.7': { oldestNode: '22.14.0', models: { pricing: { enabled: false } }, settings: {} },
  '2026.9.6': {
    oldestNode: '24.16.0',
    models: { catalogRefresh: { enabled: false } },
    settings: { telemetry: { enabled: false } },
  },
};

const START_TIMEOUT_MS = 180_000;
const CLI_TIMEOUT_MS = 180_000;
const STOP_GRACE_MS = 10_000;

export type OpenClawVersion = keyof typeof releases;

export type OpenClaw = {
  /** An executable named `openclaw` that reaches this gateway, whatever the environment of its caller. */
  command: string;
  /** Run the CLI and parse its stdout. Rejects unless it exits 0. */
  cli<Output = unknown>(...args: string[]): Promise<Output>;
  /** End the gateway and delete its HOME, `command` included. */
  stop(): Promise<void>;
};

// Start a real OpenClaw gateway on a free loopback port, with a scratch HOME and `modelUrl` as its only model.
// It takes one turn with that model before it returns, so delay the replies only afterwards.
export async function startOpenClaw(version: OpenClawVersion, modelUrl: string): Promise<OpenClaw> {
  const node = await findNode(version);
  const entry = join(await installPeer('openclaw', version, node), 'openclaw', 'openclaw.mjs');
  const home = await mkdtemp(join(tmpdir(), 'loopkeeper-openclaw-'));
  const command = await writeShim(home, node, entry);
  const config = offlineConfig(version, modelUrl, home, await freePort());
  await mkdir(join(home, '.openclaw'));
  await writeFile(join(home, '.openclaw', 'openclaw.json'), JSON.stringify(config, null, 2));

  const gateway = runGateway(command, home);
  const stop = async () => {
    await gateway.end();
    await rm(home, { recursive: true, force: true });
  };
  const cli: OpenClaw['cli'] = async (...args) => {
    const { stdout } = await execa(command, args, { cwd: home, stdin: 'ignore', timeout: CLI_TIMEOUT_MS });
    return JSON.parse(stdout);
  };
  try {
    await gateway.ready();
    await pairAsJobEditor(cli);
    await warmUp(version, cli);
  } catch (error) {
    await stop();
    throw error;
  }
  return { command, cli, stop };
}

// 2026.5.7 pairs a new CLI with the scopes of its first call and wants approval for more, so start by editing jobs.
async function pairAsJobEditor(cli: OpenClaw['cli']): Promise<void> {
  const job = ['--name', 'pairing', '--every', '24h', '--disabled', '--session', 'main', '--system-event', 'unused'];
  const { id } = await cli<{ id: string }>('cron', 'add', ...job);
  await cli('cron', 'rm', id, '--json');
}

// Do the slow parts of a first run outside any job's history, so that a job's first run is like its others.
async function warmUp(version: OpenClawVersion, cli: OpenClaw['cli']): Promise<void> {
  const call = (method: string, params: object, ...flags: string[]) =>
    cli(
      'gateway',
      'call',
      method,
      '--json',
      `--timeout=${CLI_TIMEOUT_MS}`,
      '--params',
      JSON.stringify(params),
      ...flags,
    );
  // Loading the model catalog stalls 2026.5.7 for about 40 s, and calls made meanwhile time out.
  if (version === '2026.5.7') await call('models.list', { view: 'all' });
  await call('agent', { agentId: 'main', message: 'Warm up.', idempotencyKey: randomUUID() }, '--expect-final');
}

async function findNode(version: OpenClawVersion): Promise<string> {
  const named = process.env.LOOPKEEPER_PEER_NODE ?? process.execPath;
  const { stdout } = await execa(named, ['-p', 'JSON.stringify([process.execPath, process.versions.node])']);
  const [path, found]: [string, string] = JSON.parse(stdout);
  const { oldestNode } = releases[version];
  if (found.localeCompare(oldestNode, 'en', { numeric: true }) < 0) {
    throw new Error(
      `OpenClaw ${version} needs Node ${oldestNode} or later, but ${path} is ${found}. ` +
        'Set LOOPKEEPER_PEER_NODE to the path of a newer node.',
    );
  }
  return path;
}

async function writeShim(home: string, node: string, entry: string): Promise<string> {
  const env = {
    HOME: home,
    TMPDIR: home,
    PATH: `${dirname(node)}:/usr/bin:/bin`,
    TZ: 'UTC',
    NO_COLOR: '1',
    DO_NOT_TRACK: '1',
  };
  const words = [...Object.entries(env).map(([name, value]) => `${name}=${value}`), node, entry];
  const quoted = words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
  const shim = join(home, 'bin', 'openclaw');
  await mkdir(dirname(shim));
  await writeFile(shim, `#!/bin/sh\nexec /usr/bin/env -i ${quoted} "$@"\n`, { mode: 0o755 });
  return shim;
}

function offlineConfig(version: OpenClawVersion, modelUrl: string, home: string, port: number) {
  const off = { enabled: false };
  const mock = {
    api: 'anthropic-messages',
    baseUrl: modelUrl,
    apiKey: 'unused',
    request: { allowPrivateNetwork: true },
    models: [{ id: 'mock', name: 'Mock model', contextWindow: 200_000, maxTokens: 1024 }],
  };
  return {
    gateway: { mode: 'local', bind: 'loopback', port, auth: { mode: 'token', token: randomUUID() }, controlUi: off },
    models: { mode: 'replace', providers: { mock }, ...releases[version].models },
    agents: { defaults: { model: { primary: 'mock/mock' }, heartbeat: { every: '0m' }, skipBootstrap: true } },
    // The default log file is shared by every OpenClaw on the machine.
    logging: { file: join(home, 'openclaw.log') },
    update: { checkOnStart: false, auto: off },
    discovery: { mdns: { mode: 'off' } },
    browser: off,
    plugins: off,
    ...releases[version].settings,
  };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

function runGateway(command: string, home: string) {
  // OpenClaw starts children of its own, so it gets a process group and signals go to all of it.
  const child = execa(command, ['gateway', 'run'], {
    cwd: home,
    stdin: 'ignore',
    all: true,
    buffer: false,
    detached: true,
    reject: false,
  });
  let output = '';
  let running = true;
  child.all.on('data', (chunk) => {
    output += chunk;
  });
  const exited = new Promise((done) => child.once('exit', done)).then(() => {
    running = false;
  });
  const signal = (name: NodeJS.Signals) => {
    try {
      if (child.pid) process.kill(-child.pid, name);
    } catch {
      // The group is gone already.
    }
  };
  const kill = () => signal('SIGKILL');
  process.once('exit', kill);

  return {
    async ready() {
      const deadline = Date.now() + START_TIMEOUT_MS;
      while (!output.includes('[gateway] ready')) {
        if (!running) throw new Error(`The OpenClaw gateway exited before it was ready:\n${output}`);
        if (Date.now() > deadline) throw new Error(`The OpenClaw gateway was not ready in time:\n${output}`);
        await sleep(200);
      }
    },
    async end() {
      signal('SIGTERM');
      await Promise.race([exited, sleep(STOP_GRACE_MS, undefined, { ref: false })]);
      kill();
      await exited;
      process.off('exit', kill);
    },
  };
}
