// state/equilibrium.jsonl: what its lines say, and how the index keeps them. All of it is private.

import type { Line } from '../../ledger/lines.ts';
import type { Ledger, Tables } from '../../ledger/tables.ts';
import type { Layer, OperatingMode } from './config.ts';

export type Severity = 'none' | 'low' | 'moderate' | 'high' | 'critical';
export type Trend = 'improving' | 'declining' | 'stable' | 'unknown';

export type Details = {
  /** The file, `command`, `runs` or `tasks`. */
  source: string;
  /** The score by the data, which an override does not change. */
  measured: number | null;
  value?: number;
  /** How many records, or open tasks, are behind the value. A scope gate caps this. */
  items?: number;
  /** The time that the data speaks of. */
  dataAt?: string;
  /** Why the data gave no score: there is none, it is too old, or it cannot be read. */
  unknown?: 'missing' | 'stale' | 'unreadable';
  problem?: string;
  overriddenUntil?: string;
  suppressed?: true;
};

export type Rating =
  | { score: number; severity: Severity; suggestedEscalation: number }
  | { score: null; severity: 'unknown'; suggestedEscalation: null };

export type DimensionScore = Rating & {
  dimension: string;
  trend: Trend;
  gap: string;
  dataAgeHours: number | null;
  /** Its share of the composite, after the mode and the layer rule. The shares add up to 1. */
  weight: number;
  layer: Layer;
  threshold: number;
  details: Details;
};

export type Gap = { dimension: string; score: number; gap: string; severity: Severity; suggestedEscalation: number };

export type Snapshot = {
  at: string;
  /** Null when no dimension with a weight is known. */
  composite: number | null;
  mode: OperatingMode;
  dimensions: DimensionScore[];
  topGaps: Gap[];
  /** The physiological dimensions that are low enough to suppress the higher layers. */
  suppressedBy: string[];
};

/** Not `run`: the proof of a run holds every line with that key, and is made to be handed to others. */
export type Recorded = Snapshot & { type: 'equilibrium.recorded'; forRun?: string };

export type ModeSet = { type: 'mode.set'; mode: OperatingMode; until?: string; reason?: string };
export type OverrideSet = { type: 'override.set'; dimension: string; score: number; until: string; reason?: string };
export type OverrideCleared = { type: 'override.cleared'; dimension: string };

/** It holds while the config still declares `declared`. `day` is the one whose night it belongs to. */
export type ThresholdChanged = {
  type: 'threshold.changed';
  dimension: string;
  day: string;
  old: number;
  new: number;
  declared: number;
  metDays: number;
  knownDays: number;
};
export type ThresholdReset = { type: 'threshold.reset'; dimension: string; declared: number };
type ThresholdsChecked = { type: 'thresholds.checked'; day: string };

export type EquilibriumGateState = 'open' | 'closed' | 'unknown';
export type EquilibriumGateChanged = { type: 'gate.changed'; gate: string; state: EquilibriumGateState };

/** The lines of each topic. Of those on one topic and subject, the latest stands. */
export type Topics = {
  equilibrium: Recorded;
  mode: ModeSet;
  override: OverrideSet | OverrideCleared;
  threshold: ThresholdChanged | ThresholdReset;
  thresholds: ThresholdsChecked;
  gate: EquilibriumGateChanged;
};

type EquilibriumEvent = Topics[keyof Topics];

const schema = `
  CREATE TABLE equilibrium_lines (
    seq INTEGER PRIMARY KEY, topic TEXT NOT NULL, subject TEXT NOT NULL, at INTEGER NOT NULL, line TEXT NOT NULL);
  CREATE INDEX equilibrium_by_topic ON equilibrium_lines (topic, subject, at);
  CREATE TABLE equilibrium_scores (
    dimension TEXT, at INTEGER, score REAL NOT NULL, PRIMARY KEY (dimension, at)) WITHOUT ROWID;`;

function project(tables: Tables, line: Line<EquilibriumEvent>): void {
  const { v: _v, seq, prev: _prev, ...kept } = line;
  const [topic = ''] = line.type.split('.');
  const subject = 'dimension' in line ? line.dimension : 'gate' in line ? line.gate : '';
  const at = Date.parse(line.ts);
  tables.run('REPLACE INTO equilibrium_lines VALUES (?, ?, ?, ?, ?)', seq, topic, subject, at, JSON.stringify(kept));
  if (line.type !== 'equilibrium.recorded') return;
  for (const { dimension, details } of line.dimensions) {
    if (details.measured !== null)
      tables.run('REPLACE INTO equilibrium_scores VALUES (?, ?, ?)', dimension, at, details.measured);
  }
}

export const equilibriumLedger: Ledger<EquilibriumEvent> = {
  file: 'equilibrium.jsonl',
  schema,
  project,
  private: true,
};
