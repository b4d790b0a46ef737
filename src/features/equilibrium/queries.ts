import { HOUR, type Span } from '../../base/clock.ts';
import type { Config } from '../../config/schema.ts';
import { FAILED } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
import { jsonRows, numberFrom, type Parameter, type Queries } from '../../ledger/tables.ts';
import {
  DIMENSION,
  type DimensionConfig,
  EQUILIBRIUM,
  EQUILIBRIUM_GATE,
  type EquilibriumGateConfig,
  type OperatingMode,
} from './config.ts';
import type { Details, EquilibriumGateState, ModeSet, OverrideSet, Snapshot, Topics } from './ledger.ts';

type Topic = keyof Topics;

export type EquilibriumLine<T extends Topic> = Topics[T] & { ts: string };

function select<T extends Topic>(index: Queries, topic: T, rest: string, ...more: Parameter[]): EquilibriumLine<T>[] {
  return jsonRows(index, `SELECT line FROM equilibrium_lines WHERE topic = ? AND ${rest}`, topic, ...more);
}

/** The line that stands at `now`, on a dimension, an equilibrium gate, or with no subject on the whole. */
export function latestLines<T extends Topic>(
  index: Queries,
  topic: T,
  now: number,
  subject = '',
): EquilibriumLine<T> | undefined {
  return select(index, topic, 'subject = ? AND at <= ? ORDER BY at DESC, seq DESC LIMIT 1', subject, now)[0];
}

/** The newest `most` lines of a topic within a span, oldest first. */
export function entriesDuring<T extends Topic>(index: Queries, topic: T, span: Span, most = -1): EquilibriumLine<T>[] {
  const rest = 'at >= ? AND at < ? ORDER BY at DESC, seq DESC LIMIT ?';
  return select(index, topic, rest, span.start, span.end, most).reverse();
}

const snapshotOf = ({ type: _type, ts: _ts, forRun: _run, ...snapshot }: EquilibriumLine<'equilibrium'>): Snapshot =>
  snapshot;

export function latestSnapshot(index: Queries, now: number): Snapshot | undefined {
  const entry = latestLines(index, 'equilibrium', now);
  return entry && snapshotOf(entry);
}

export const snapshotsDuring = (index: Queries, span: Span, most?: number): Snapshot[] =>
  entriesDuring(index, 'equilibrium', span, most).map(snapshotOf);

/** What the data scored, without overrides and unknowns; oldest first. */
export function measuredDuring(index: Queries, dimension: string, span: Span): { at: number; score: number }[] {
  const sql = 'SELECT at, score FROM equilibrium_scores WHERE dimension = ? AND at >= ? AND at < ? ORDER BY at';
  return index.all(sql, dimension, span.start, span.end);
}

export function firstMeasured(index: Queries, dimension: string): number | undefined {
  const sql = 'SELECT min(at) FROM equilibrium_scores WHERE dimension = ?';
  return numberFrom(index, sql, dimension);
}

type JobReliability = { job: string; runs: number; failures: number; newest: number };

/** For each job, its runs that started in a span and either worked or failed. */
export function healthDuring(index: Queries, { start, end }: Span): JobReliability[] {
  const sql = `SELECT max(line ->> 'job') AS job, count(*) AS runs, sum(status != 'ok') AS failures, max(started_at) AS newest
               FROM runs WHERE started_at >= ? AND started_at < ? AND (+status = 'ok' OR ${FAILED})
               GROUP BY +runs.job`;
  return index.all(sql, start, end);
}

export function operatingModeAt(index: Queries, now: number): Omit<ModeSet, 'type'> {
  const set = latestLines(index, 'mode', now);
  const usual: OperatingMode = 'maintenance';
  if (!set || (set.until && Date.parse(set.until) <= now)) return { mode: usual };
  return { mode: set.mode, until: set.until, reason: set.reason };
}

export function overrideAt(index: Queries, dimension: string, now: number): OverrideSet | undefined {
  const set = latestLines(index, 'override', now, dimension);
  return set?.type === 'override.set' && Date.parse(set.until) > now ? set : undefined;
}

/** The adapted threshold, within the bounds that the config has now, or else the declared one. */
export function thresholdAt(index: Queries, dimension: string, declared: DimensionConfig, now: number): number {
  const { threshold = DIMENSION.defaults.threshold, minThreshold = threshold, maxThreshold = threshold } = declared;
  const change = latestLines(index, 'threshold', now, dimension);
  if (change?.type !== 'threshold.changed' || change.declared !== threshold) return threshold;
  return Math.min(maxThreshold, Math.max(minThreshold, change.new));
}

/** `seen` is the score, or for a scope gate the number of items; `limit` is what it is held against. */
export type EquilibriumGateReading = { limit: number } & (
  | { state: Exclude<EquilibriumGateState, 'unknown'>; seen: number }
  | { state: 'unknown'; seen: null; why: string }
);

/** This goes by the overrides and the last snapshot, and reads no source, so it can be asked under the write lock. */
export function readEquilibriumGate(
  index: Queries,
  config: Config,
  gate: EquilibriumGateConfig,
  now: number,
): EquilibriumGateReading {
  const { dimensions = {}, maxSnapshotAgeHours = EQUILIBRIUM.defaults.maxSnapshotAgeHours } = config.equilibrium ?? {};
  const declared = dimensions[gate.dimension] ?? {};
  const isScope = gate.type === 'scope';
  const limit = gate.most ?? gate.below ?? thresholdAt(index, gate.dimension, declared, now);
  const unknown = (why: string): EquilibriumGateReading => ({ state: 'unknown', seen: null, limit, why });
  const judge = (seen: number): EquilibriumGateReading => {
    const isClosed = isScope ? seen >= limit : seen < limit;
    return { state: isClosed ? 'closed' : 'open', seen, limit };
  };

  const override = isScope ? undefined : overrideAt(index, gate.dimension, now);
  if (override) return judge(override.score);
  const snapshot = latestSnapshot(index, now);
  const details = snapshot?.dimensions.find(({ dimension }) => dimension === gate.dimension)?.details;
  if (!snapshot || !details) return unknown('no snapshot has its dimension yet');
  if (now - Date.parse(snapshot.at) > maxSnapshotAgeHours * HOUR) {
    return unknown(`the last snapshot is over ${maxSnapshotAgeHours} h old`);
  }
  // Where only the latest record counts, the number of records is just the length of the history.
  const givesItsCount = !declared.from && (declared.take ?? DIMENSION.defaults.take) === 'latest';
  const seen = !isScope ? details.measured : givesItsCount ? details.value : details.items;
  if (seen === undefined || seen === null || !details.dataAt) return unknown('its dimension is unknown');
  const { maxAgeHours = DIMENSION.defaults.maxAgeHours } = declared;
  return now - Date.parse(details.dataAt) > maxAgeHours * HOUR ? unknown('its data has grown too old') : judge(seen);
}

/** What the alert budget is multiplied by: the least factor of the closed tempo gates. An unknown one is open. */
export function tempoFactor(index: Queries, config: Config, now: number): number {
  const closed = Object.values(config.equilibrium?.gates ?? {}).filter(
    (gate) => gate.type === 'tempo' && readEquilibriumGate(index, config, gate, now).state === 'closed',
  );
  return Math.min(1, ...closed.map(({ factor = EQUILIBRIUM_GATE.defaults.factor }) => factor));
}

export type Point = { at: number; score: number };

/** A dimension's last measured score in each stretch of `grain` milliseconds, oldest first. */
export function scoreTrend(index: Queries, dimension: string, { start, end }: Span, grain: number): Point[] {
  const sql = `SELECT max(at) AS at, score FROM equilibrium_scores WHERE dimension = ? AND at >= ? AND at < ?
               GROUP BY at / CAST(? AS INTEGER) ORDER BY 1`;
  return index.all(sql, dimension, start, end, grain);
}

/** The same for the composite. Only the snapshots that are chosen are read. */
export function compositeTrend(index: Queries, { start, end }: Span, grain: number): Point[] {
  const sql = `SELECT at, line ->> 'composite' AS score FROM equilibrium_lines WHERE score NOT NULL AND seq IN (
                 SELECT max(seq) FROM equilibrium_lines WHERE topic = 'equilibrium' AND subject = '' AND at >= ? AND at < ?
                 GROUP BY at / CAST(? AS INTEGER)) ORDER BY at`;
  return index.all(sql, start, end, grain);
}

export const alertTempo = (store: Store): number => tempoFactor(store, store.config, store.now());

type LastReading = { at: number; details: Details };

/** What a dimension's source said when it was last read, and when that was. A read that failed does not count. */
export function lastReading(index: Queries, dimension: string, now: number): LastReading | undefined {
  const sql = `SELECT at, each.value -> 'details' AS details FROM equilibrium_lines, json_each(line, '$.dimensions') each
               WHERE topic = 'equilibrium' AND subject = '' AND at <= ? AND each.value ->> 'dimension' = ?
                 AND each.value ->> '$.details.unknown' IS NOT 'unreadable'
               ORDER BY at DESC, seq DESC LIMIT 1`;
  const row = index.get<{ at: number; details: string }>(sql, now, dimension);
  return row && { at: row.at, details: JSON.parse(row.details) };
}
