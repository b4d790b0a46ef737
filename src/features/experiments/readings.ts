// Running the operator's metric commands. Each is read every night, so that it has a baseline before it is needed.

import { SECOND } from '../../base/clock.ts';
import { fault, messageOf } from '../../base/errors.ts';
import { argvOf, callProgram } from '../../base/processes/program.ts';
import { oneLine, printable } from '../../base/text.ts';
import type { Config } from '../../config/schema.ts';
import { namedSecrets, thisDay } from '../../config/workspace.ts';
import type { Store } from '../../core/workspace/store.ts';
import { METRIC } from './config.ts';
import { experimentLedger } from './ledger.ts';
import { definitionOf } from './metrics.ts';
import { readingsDuring } from './queries.ts';

const LARGEST = 1e15;

type Declared = NonNullable<NonNullable<Config['experiments']>['metrics']>[string];

async function read(
  store: Store,
  { command, secrets, timeoutSeconds }: Declared,
  signal?: AbortSignal,
): Promise<number> {
  const { stdout, stderr, failure } = await callProgram(argvOf(command), {
    env: { ...store.env, ...namedSecrets(store, secrets), LOOPKEEPER_HOME: store.home },
    cwd: store.home,
    timeoutMs: (timeoutSeconds ?? METRIC.defaults.timeoutSeconds) * SECOND,
    signal,
  });
  const lastLine = (text: string): string =>
    oneLine(store.redact(printable(text).trim().split('\n').at(-1) ?? ''), 200);
  if (failure) throw fault([`its command ${failure}`, lastLine(stderr)].filter(Boolean).join(': '));
  // "1,234" has two readings and an empty line is not zero, so only a plain number is taken.
  const said = lastLine(stdout);
  const [, number] = /^([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?) ?%?$/i.exec(said) ?? [];
  if (Math.abs(Number(number)) <= LARGEST) return Number(number);
  throw fault(`its last line must be one number up to 1e15, such as 12.5, and is ${said ? `"${said}"` : 'empty'}`);
}

/** Takes today's reading of each metric that has none yet, and gives what went wrong. */
export async function takeReadings(store: Store, signal?: AbortSignal): Promise<string[]> {
  const day = thisDay(store);
  const faults: string[] = [];
  for (const [metric, declared] of Object.entries(store.config.experiments?.metrics ?? {})) {
    const definition = definitionOf(declared.command);
    if (signal?.aborted || readingsDuring(store, metric, definition, day).length > 0) continue;
    const value = await read(store, declared, signal).catch(messageOf);
    if (typeof value === 'number')
      store.append(experimentLedger, { type: 'metric.measured', metric, definition, value });
    else {
      store.append(experimentLedger, { type: 'metric.failed', metric, error: value });
      faults.push(`experiments.metrics.${metric} was not measured: ${value}.`);
    }
  }
  return faults;
}
