import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { execa } from 'execa';

/** Installs a package from npm into a scratch folder, unless it is there, and gives that folder's node_modules. */
export async function installPeer(name: string, version: string, node = process.execPath): Promise<string> {
  const peers = process.env.LOOPKEEPER_PEERS ?? join(tmpdir(), 'loopkeeper-peers');
  const folder = resolve(peers, `${basename(name)}-${version}`);
  const modules = join(folder, 'node_modules');
  if (existsSync(modules)) return modules;

  // Install beside the folder and rename, so that an interrupted install never passes for a whole one.
  await mkdir(peers, { recursive: true });
  const staging = await mkdtemp(`${folder}-partial-`);
  try {
    const home = join(staging, 'home');
    const network = Object.entries(process.env).filter(([name]) =>
      /^(npm_config_registry|https?_proxy|no_proxy|NODE_EXTRA_CA_CERTS)$/i.test(name),
    );
    // Its install scripts run here, so they too get a scratch HOME and only what npm needs to connect.
    await execa('npm', ['install', '--prefix', staging, '--no-audit', '--no-fund', `${name}@${version}`], {
      cwd: staging,
      extendEnv: false,
      env: { ...Object.fromEntries(network), HOME: home, PATH: `${dirname(node)}:${process.env.PATH}` },
    });
    await rm(home, { recursive: true, force: true });
    await rename(staging, folder);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
  return modules;
}
