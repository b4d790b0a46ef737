// What a wrapper and its meter tell each other.

import type { ProcessId } from '../../base/processes/processes.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import type { OpenRun } from '../runs/queries.ts';
import type { MeterRoute } from './routing.ts';

/** `cwd` is the job's, and `env` the wrapper's. */
export type Setup = { home: string; cwd: string; env: Env; run: OpenRun; token: string; routes: MeterRoute[] };

export type ToMeter =
  | { type: 'setup'; setup: Setup }
  /** Comes with a socket. */
  | { type: 'connection' }
  | { type: 'close' }
  /** Comes with the listening socket, which is the meter's own from then on, for as long as these live. */
  | { type: 'linger'; leftovers: readonly ProcessId[] };

export type FromMeter =
  /** The run is not ok, for this reason. */
  | { type: 'capped' | 'refused'; reason: string }
  /** It has been refused, and keeps trying. */
  | { type: 'stop'; reason: string }
  | { type: 'truncated' }
  | { type: 'waited' }
  | { type: 'warning'; message: string }
  /** The wrapper may go. */
  | { type: 'done' };
