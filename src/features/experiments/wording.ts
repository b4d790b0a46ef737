// How findings and the steps of an experiment are put in a line, wherever they are shown.
import { count } from '../../base/format.ts';
import { FEWEST } from './compare.ts';
import type { ExperimentFinding, ExperimentStep, Sample } from './ledger.ts';

export const meanText = ({ mean }: Sample): string => (mean === null ? 'nothing' : String(Number(mean.toPrecision(4))));

const OUTCOMES: Record<ExperimentFinding['outcome'], string> = {
  better: 'a measured improvement',
  leaning: 'better, but it could be noise',
  unclear: 'no clear change',
  worse: 'a measured regression',
  'too-few': `too few to judge by, as that takes ${FEWEST.before} and ${FEWEST.after}`,
};

export function findingText({ metric, outcome, before, after, chance }: ExperimentFinding): string {
  const counts = `${count(before.count, 'measurement')} before and ${after.count} since`;
  if (outcome === 'too-few') return `${metric} has ${counts}: ${OUTCOMES[outcome]}`;
  const luck = chance === undefined ? '' : `, p = ${chance}`;
  return `${metric} went from ${meanText(before)} to ${meanText(after)} (${counts}${luck}): ${OUTCOMES[outcome]}`;
}

export const stepName = ({ type }: ExperimentStep): string => type.slice('experiment.'.length).replace('_', ' ');

export const stepWhy = (step: ExperimentStep): string =>
  step.type === 'experiment.designed' ? `by the ${step.designer}, to try ${step.change}` : step.why;
