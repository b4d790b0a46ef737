import { CLIS, SDKS } from './agents.ts';
import { installPeer } from './peers.ts';

export async function setup() {
  for (const { peer } of [...CLIS, ...SDKS]) await installPeer(...peer);
}
