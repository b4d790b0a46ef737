// The life of the meter's process: it takes connections from its wrapper, and leaves no call open when it goes.
import fs from 'node:fs';
import type net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import type { ProcessId } from '../../base/processes/processes.ts';
import type { Features } from '../../config/features.ts';
import { recordLateUsage } from '../money/late-usage.ts';
import { lockFile } from '../runs/job-lock.ts';
import { treeOf } from '../runs/process-tree.ts';
import { routesPath } from '../runs/run-files.ts';
import type { FromMeter, Setup, ToMeter } from './front.ts';
import { meterServer } from './server.ts';

function tell(message: FromMeter): Promise<unknown> {
  return new Promise((resolve) => (process.connected ? process.send?.(message, undefined, {}, resolve) : resolve(0)));
}

function serve(setup: Setup, features: Features): (message: ToMeter, handle: unknown) => void {
  const { run } = setup;
  const server = meterServer(setup, features, (message) => void tell(message));
  let isLingering = false;

  async function leave(): Promise<void> {
    await server.close();
    await tell({ type: 'done' });
    try {
      fs.rmSync(routesPath(setup, run), { force: true });
      if (isLingering) await recordLateUsage(server.books.store, setup, run);
    } finally {
      process.exit();
    }
  }

  async function linger(listener: net.Server, known: readonly ProcessId[]): Promise<void> {
    isLingering = true;
    listener.on('connection', server.accept);
    const tree = treeOf({ ...run, leader: undefined, known, lockFile: lockFile(setup, run.job), watched: false });
    await tell({ type: 'done' });
    do await sleep(SECOND);
    while (process.connected || tree().length > 0);
    await leave();
  }

  process.on('disconnect', () => isLingering || leave());
  process.on('SIGTERM', leave);
  // One connection's trouble must not cut the others' replies.
  process.on('uncaughtException', (error) => tell({ type: 'warning', message: `the meter: ${messageOf(error)}` }));
  return (message, handle) => {
    if (message.type === 'connection' && handle) server.accept(handle as net.Socket);
    else if (message.type === 'linger') void linger(handle as net.Server, message.leftovers);
    else if (message.type === 'close') void leave();
  };
}

export function runMeter(features: Features): void {
  let onMessage: ReturnType<typeof serve> | undefined;
  process.on('message', (message: ToMeter, handle) => {
    if (message.type === 'setup') onMessage = serve(message.setup, features);
    else onMessage?.(message, handle);
  });
}
