import type { Zone } from '../../base/clock.ts';
import { count, usd } from '../../base/format.ts';
import type { Part } from '../../base/markdown.ts';
import { joinPresent } from '../../base/text.ts';
import { attentionReport } from '../../core/alerts/standing.ts';
import { realText } from '../../core/money/wording.ts';
import { listPart } from '../../kit/cli/terminal.ts';
import { scoreText, thresholdChangeText, timeText } from '../equilibrium/report.ts';
import type { ChangeNews, Review } from './gather.ts';
import type { Summary } from './scores.ts';

const MOST_JOBS = 10;
const MOST_CHANGES = 25;
/** So many fit in one letter. The rest stay in the overflow, and go with the next or by themselves. */
const MOST_CARRIED = 40;

const listed = (title: string, items: string[][]): Part[] => (items.length > 0 ? [{ title, items }] : []);

const tabled = (title: string, header: string[], rows: string[][]): Part[] =>
  rows.length > 0 ? [{ title, table: { header, rows } }] : [];

function scoreParts({ scores: { snapshots, modes, composite, dimensions } }: Review): Part[] {
  if (snapshots === 0) return [{ title: 'Scores', text: 'No snapshot of the equilibrium was recorded.' }];
  const row = (name: string, { mean, weekBefore, trend, lowest, knownDays }: Summary, under = ''): string[] => [
    name,
    scoreText(mean),
    scoreText(weekBefore),
    trend,
    scoreText(lowest),
    String(knownDays),
    under,
  ];
  const header = ['Dimension', 'Mean>', 'Week before>', 'Trend', 'Worst day>', 'Days known>', 'Days under>'];
  const rows = [
    row('composite', composite),
    ...dimensions.map((each) => row(each.dimension, each, `${each.daysUnder}`)),
  ];
  const weak = dimensions
    .filter(({ daysUnder, knownDays }) => knownDays === 0 || 2 * daysUnder > knownDays)
    .map(({ dimension, gap }) => [`${dimension}: ${gap}`]);
  const text = `From ${count(snapshots, 'snapshot')}, in ${modes.join(' and ')} mode.`;
  return [
    { title: 'Scores', table: { header, rows }, text },
    ...listed('Mostly under the threshold, or unknown, as last recorded', weak),
  ];
}

function spendText(spend: Review['spend']): string {
  const { realUsd, weekBeforeRealUsd, imputedUsd, estimatedUsd, heldUsd, unknownRuns } = spend;
  return joinPresent(' ', [
    `Spent ${usd(realUsd)}, after ${usd(weekBeforeRealUsd)} the week before.`,
    heldUsd > 0 && `Holds that were charged for want of a cost make up ${usd(heldUsd)}.`,
    estimatedUsd > 0 && `Runs outside the budget used tokens worth about ${usd(estimatedUsd)}.`,
    unknownRuns > 0 && `That leaves out ${count(unknownRuns, 'run')} of unknown cost.`,
    imputedUsd > 0 && `A subscription covered ${usd(imputedUsd)}.`,
  ]);
}

function spendPart({ spend }: Review): Part {
  const rows = spend.byJob
    .slice(0, MOST_JOBS)
    .map((row) => [row.job, realText(row) || '-', row.imputedUsd > 0 ? usd(row.imputedUsd) : '-']);
  const table = rows.length > 0 ? { header: ['Job', 'Real>', 'Imputed>'], rows } : undefined;
  return { title: 'Spend', table, text: spendText(spend) };
}

function changesText({ kept, rolledBack, failed, applied, pending }: Review['changes']): string {
  const tally = `${kept.length} kept, ${rolledBack.length} rolled back, ${failed.length} failed`;
  const waiting = pending > 0 ? ` ${count(pending, 'action waits', 'actions wait')} for you: loopkeeper review` : '';
  return `${tally} and ${applied.length} otherwise applied.${waiting}`;
}

function changeParts({ changes }: Review): Part[] {
  const part = (title: string, news: readonly ChangeNews[]): Part[] =>
    listed(title, [
      ...news.slice(0, MOST_CHANGES).map(({ id, change, why }) => [`${id} ${change}`, why]),
      ...(news.length > MOST_CHANGES ? [[`and ${news.length - MOST_CHANGES} more: loopkeeper proposals --all`]] : []),
    ]);
  return [
    { title: 'Changes', text: changesText(changes) },
    ...part('Kept', changes.kept),
    ...part('Rolled back', changes.rolledBack),
    ...part('Failed', changes.failed),
    ...part('Applied', changes.applied),
  ];
}

export const reviewTitle = ({ from, until }: Review, zone: Zone): string =>
  `The week from ${timeText(from, zone)} to ${timeText(until, zone)}`;

const alertLine = ({ kind, name, message }: Review['alreadySent'][number]): string => `${name} (${kind}): ${message}`;

export function reviewReport(review: Review, zone: Zone): Part[] {
  const { gates, thresholdChanges, trust, alertBudget, alreadySent, breaker } = review;
  const moves = thresholdChanges.map((change) => thresholdChangeText(change, zone));
  const gateRows = gates.map(({ gate, type, state, closings }) => [gate, type, state, String(closings)]);
  const trustRows = trust.map(({ domain, score, weekAgo, ceiling, level }) => [
    domain,
    ...[score, weekAgo, ceiling].map((value) => value.toFixed(2)),
    level,
  ]);
  const isRationed = alertBudget.enabled || alertBudget.overflow.length > 0;
  return [
    ...scoreParts(review),
    ...tabled('Equilibrium gates', ['Gate', 'Type', 'Now', 'Times it closed>'], gateRows),
    ...listPart('Thresholds', moves),
    spendPart(review),
    ...changeParts(review),
    ...tabled('Trust', ['Domain', 'Trust>', 'A week ago>', 'Ceiling>', 'Level'], trustRows),
    ...(isRationed ? attentionReport(alertBudget, breaker) : []),
    ...listPart("Held, and sent with today's review", alreadySent.map(alertLine)),
  ];
}

/** The alert ledger keeps a letter's text, and a chat may be shared, so the letter has no score. */
export function reviewLetter(review: Review, file: string): { message: string; carries: string[] } {
  const { overflow } = review.alertBudget;
  const carried = overflow.slice(0, MOST_CARRIED);
  const lines = [
    `The review is in ${file}`,
    spendText(review.spend),
    `Changes: ${changesText(review.changes)}`,
    ...(overflow.length > 0 ? [`The alert budget held back ${count(overflow.length, 'alert')}:`] : []),
    ...carried.map((alert) => `- ${alertLine(alert)}${alert.over ? ' (over now)' : ''}`),
    ...(overflow.length > carried.length ? ['The rest are in the review.'] : []),
  ];
  return { message: lines.join('\n'), carries: carried.map(({ id }) => id) };
}
