// One dimension's source, read and scored. Whatever goes wrong makes that dimension unknown, and no other.

import { HOUR, iso } from '../../base/clock.ts';
import { duration, rounded } from '../../base/format.ts';
import { oneLine } from '../../base/text.ts';
import type { Store } from '../../core/workspace/store.ts';
import { DIMENSION, type DimensionConfig } from './config.ts';
import type { Details } from './ledger.ts';
import { observeRuns, observeTasks } from './own-ledgers.ts';
import { scoreOf } from './scale.ts';
import { type Observation, readSignal } from './signals/observe.ts';

/** `summary` says what was seen, or why nothing was. A source that was `skipped` was not asked. */
export type Measurement = { details: Details; summary: string; dataAgeHours: number | null; skipped?: true };

async function look(store: Store, declared: DimensionConfig, signal?: AbortSignal): Promise<Observation> {
  if (declared.from) return declared.from === 'runs' ? observeRuns(store, declared) : observeTasks(store);
  return readSignal(store, declared, signal);
}

export async function measure(store: Store, declared: DimensionConfig, signal?: AbortSignal): Promise<Measurement> {
  const { maxAgeHours = DIMENSION.defaults.maxAgeHours, scale, file, from } = declared;
  const source = file ?? from ?? 'command';
  const seen = await look(store, declared, signal);
  const age = seen.at === undefined ? undefined : Math.max(0, store.now() - seen.at);
  const dataAgeHours = age === undefined ? null : rounded(age / HOUR);
  const safe = (text: string): string => oneLine(store.redact(text), 400);
  const unknown = (why: Details['unknown'], problem: string, more?: Partial<Details>): Measurement => ({
    details: { source, measured: null, unknown: why, problem: safe(problem), ...more },
    summary: safe(problem),
    dataAgeHours,
  });

  if (age !== undefined && age > maxAgeHours * HOUR) {
    return unknown('stale', `the data is ${duration(age)} old, and maxAgeHours is ${maxAgeHours}`);
  }
  const counted = age === undefined ? {} : { items: seen.items, dataAt: iso(store.now() - Math.round(age)) };
  if ('nothing' in seen)
    return { ...unknown(seen.unreadable ? 'unreadable' : 'missing', seen.nothing, counted), skipped: seen.skipped };
  const [measured, value] = [scoreOf(seen.value, scale), rounded(seen.value, 2)];
  if (measured === undefined) {
    return unknown('unreadable', `${value} is not a score from 0 to 100. Give the dimension a scale.`, {
      ...counted,
      value,
    });
  }
  return { details: { source, measured, value, ...counted }, summary: safe(seen.summary), dataAgeHours };
}
