// The equilibrium in words and tables, for a terminal or the weekly review.
import { dateAt, HOUR, wallMinute, type Zone } from '../../base/clock.ts';
import { count, duration } from '../../base/format.ts';
import type { Part } from '../../base/markdown.ts';
import { listPart } from '../../kit/cli/terminal.ts';
import type { EquilibriumGateStatus } from './gates.ts';
import type { DimensionScore, Snapshot } from './ledger.ts';
import type { EquilibriumLine } from './queries.ts';
import type { Thresholds } from './thresholds.ts';
import type { Dashboard, EquilibriumGateView } from './views.ts';

export const scoreText = (score: number | null | undefined): string => score?.toFixed(1) ?? 'unknown';

export const timeText = (time: string, zone: Zone): string => wallMinute(Date.parse(time), zone);

function dimensionRow(each: DimensionScore, zone: Zone): string[] {
  const { dimension, score, severity, trend, weight, dataAgeHours: age, gap, details } = each;
  const ageText = age === null ? '' : age === 0 ? 'now' : duration(age * HOUR);
  if (score === null) return [dimension, 'unknown', '', '', '', ageText, ''];
  const note = details.overriddenUntil ? `${gap} (until ${timeText(details.overriddenUntil, zone)})` : gap;
  const share = `${Math.round(weight * 100)}%`;
  return [dimension, scoreText(score), severity, trend === 'unknown' ? '' : trend, share, ageText, note];
}

export function dashboardReport(view: Dashboard, zone: Zone): Part[] {
  const { composite, mode, modeUntil, dimensions, topGaps, suppressedBy } = view;
  const known = dimensions.filter(({ score }) => score !== null).length;
  const headline = [
    `Equilibrium ${scoreText(composite)}, from ${known} of ${count(dimensions.length, 'dimension')},`,
    `in ${mode} mode${modeUntil ? ` until ${timeText(modeUntil, zone)}` : ''}.`,
    suppressedBy.length > 0 ? `The higher layers count for less because of ${suppressedBy.join(' and ')}.` : '',
  ];
  const header = ['Dimension', 'Score>', 'Severity', 'Trend', 'Weight>', 'Data age>', 'Why'];
  const gaps = topGaps.map(
    ({ dimension, severity, suggestedEscalation }, i) =>
      `${i + 1}. ${dimension}: ${severity}, escalation ${suggestedEscalation} of 5`,
  );
  const problems = dimensions.flatMap(({ dimension, details }) =>
    details.problem ? `${dimension}: ${details.problem}` : [],
  );
  return [
    { text: headline.join(' ') },
    { table: { header, rows: dimensions.map((each) => dimensionRow(each, zone)) } },
    ...listPart('Top gaps', gaps),
    ...listPart('No score from the data', problems),
    ...(view.gates.length > 0 ? [gatesPart(view, zone)] : []),
  ];
}

/** Why an equilibrium gate stands as it does. */
export function equilibriumGateReason(status: EquilibriumGateStatus, zone: Zone): string {
  const { type, dimension, seen, limit, lastReadAt } = status;
  if (status.state === 'unknown') return `${dimension}: ${status.why}`;
  const reading = type === 'scope' ? `${seen} of at most ${limit}` : `${scoreText(seen)}, and it closes under ${limit}`;
  return `${dimension}: ${reading}${lastReadAt ? `. It was last read at ${timeText(lastReadAt, zone)}` : ''}`;
}

function gatesPart({ gates, recordedAt }: EquilibriumGateView, zone: Zone): Part {
  return {
    title: recordedAt ? `Equilibrium gates, by the snapshot of ${timeText(recordedAt, zone)}` : 'Equilibrium gates',
    table: {
      header: ['Gate', 'Type', 'State', 'Why'],
      rows: gates.map((each) => [each.gate, each.type, each.state, equilibriumGateReason(each, zone)]),
    },
    text: recordedAt ? undefined : 'Equilibrium gates go by a recorded snapshot: loopkeeper equilibrium record',
  };
}

export function equilibriumGatesReport(view: EquilibriumGateView, zone: Zone): Part[] {
  const rows = view.layers.map(({ layer, score, dimensions, suppressed }) => [
    suppressed ? `${layer} (suppressed)` : layer,
    scoreText(score),
    dimensions.join(', '),
  ]);
  return [
    view.gates.length > 0 ? gatesPart(view, zone) : { text: 'No equilibrium gate is declared.' },
    ...(rows.length > 0 ? [{ title: 'Layers', table: { header: ['Layer', 'Score>', 'Dimensions'], rows } }] : []),
  ];
}

export function historyReport(snapshots: readonly Snapshot[], zone: Zone): Part[] {
  if (snapshots.length === 0) return [{ text: 'No snapshot was recorded in that time.' }];
  const names = [...new Set(snapshots.flatMap(({ dimensions }) => dimensions.map(({ dimension }) => dimension)))];
  const cell = (each?: DimensionScore): string =>
    each ? `${each.details.overriddenUntil ? '*' : ''}${scoreText(each.score)}` : '';
  const rows = snapshots.map(({ at, mode, composite, dimensions }) => [
    timeText(at, zone),
    mode,
    scoreText(composite),
    ...names.map((name) => cell(dimensions.find(({ dimension }) => dimension === name))),
  ]);
  const text = rows.flat().some((each) => each.startsWith('*')) ? 'A * marks an override.' : undefined;
  return [{ table: { header: ['Time', 'Mode', 'Composite>', ...names.map((name) => `${name}>`)], rows }, text }];
}

export function thresholdChangeText(entry: EquilibriumLine<'threshold'>, zone: Zone): string {
  if (entry.type === 'threshold.reset') {
    return `${dateAt(Date.parse(entry.ts), zone)} ${entry.dimension}: set to ${entry.declared} in the config`;
  }
  return `${entry.day} ${entry.dimension}: ${entry.old} → ${entry.new}, met on ${entry.metDays} of ${entry.knownDays} days`;
}

export function thresholdsReport({ thresholds, history }: Thresholds, zone: Zone): Part[] {
  if (thresholds.length === 0) return [{ text: 'No dimension is declared.' }];
  const rows = thresholds.map(({ dimension, threshold, declared, bounds, metDays, knownDays }) => [
    dimension,
    String(threshold),
    String(declared),
    bounds ? `${bounds.min} to ${bounds.max}` : 'no',
    knownDays > 0 ? `${metDays} of ${knownDays} known days` : 'unknown',
  ]);
  const changes = history.map((entry) => thresholdChangeText(entry, zone));
  return [
    { table: { header: ['Dimension', 'Threshold>', 'Declared>', 'Adapts', 'Met in the last 30 days'], rows } },
    ...listPart('Changes', changes),
  ];
}
