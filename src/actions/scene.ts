import type { Host, HostJob } from '../adapters/host.ts';
import { syncHost } from '../runs/host-archive.ts';
import { endEditedOverrides } from '../runs/limits.ts';
import { messageOf } from '../store/errors.ts';
import type { Store } from '../store/store.ts';

/** The live values that actions are checked against: the store's, and the host's as last read. */
export type Scene = {
  store: Store;
  host: Host | undefined;
  /** Undefined while the host has not answered. Nothing about its jobs is decided then. */
  hostJobs: HostJob[] | undefined;
  /** What failed without stopping the rest. */
  faults: string[];
};

export async function setScene(store: Store, host: Host | undefined): Promise<Scene> {
  endEditedOverrides(store);
  const scene: Scene = { store, host, hostJobs: undefined, faults: [] };
  try {
    scene.hostJobs = host && (await syncHost(store, host));
  } catch (error) {
    scene.faults.push(messageOf(error));
  }
  return scene;
}
