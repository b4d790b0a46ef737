// The goal's figures. One that is too old is unknown, and never its last value.

import { dayOf, HOUR, iso, startOfDate } from '../../base/clock.ts';
import { duration, rounded } from '../../base/format.ts';
import { oneLine } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import { type Observation, readSignal } from '../equilibrium/signals/observe.ts';
import { FIGURE, type FigureConfig } from './config.ts';
import { figuresOf, type Goal, goalPercent, isGivenByHand } from './goal.ts';
import { type Reflection, reflectionsOf } from './reflections.ts';

/** `progressPct` is of the way from the baseline to the target. It may be under 0 or over 100. */
export type Figure = {
  name: string;
  unit: string | null;
  baseline: number;
  target: number | null;
  asOf: string | null;
} & (
  | { state: 'known'; value: number; progressPct: number | null }
  | { state: 'unknown'; value: null; progressPct: null; why: string }
);

function lastGiven({ config }: Workspace, name: string, reflections: readonly Reflection[]): Observation {
  const last = reflections.find(({ figures = {} }) => Object.hasOwn(figures, name));
  const value = last?.figures?.[name];
  if (!last || value === undefined) return { nothing: `no reflection gives it (--figure ${name}=VALUE)` };
  return { value, summary: '', at: dayOf(startOfDate(last.date, config.timezone), config.timezone).end };
}

async function fromSource(workspace: Workspace, declared: FigureConfig): Promise<Observation> {
  if (declared.file !== undefined && declared.command) return { nothing: 'it has both a file and a command' };
  return readSignal(workspace, declared);
}

function figureOf(workspace: Workspace, name: string, declared: FigureConfig, seen: Observation): Figure {
  const { unit = null, baseline, target = null, maxAgeHours } = { ...FIGURE.defaults, ...declared };
  const now = workspace.now();
  const known = { name, unit, baseline, target, asOf: seen.at === undefined ? null : iso(Math.min(now, seen.at)) };
  const unknown = (why: string): Figure => ({
    ...known,
    state: 'unknown',
    value: null,
    progressPct: null,
    why: oneLine(workspace.redact(why), 400),
  });
  const age = now - (seen.at ?? now);
  if (age > maxAgeHours * HOUR) return unknown(`it is ${duration(age)} old, and maxAgeHours is ${maxAgeHours}`);
  if ('nothing' in seen) return unknown(seen.nothing);
  const progressPct =
    target === null || target === baseline ? null : goalPercent(seen.value - baseline, target - baseline);
  return { ...known, state: 'known', value: rounded(seen.value, 2), progressPct };
}

export function progressOf(workspace: Workspace, goal: Goal): Promise<Figure[]> {
  const reflections = reflectionsOf(workspace, goal);
  return Promise.all(
    figuresOf(workspace, goal).map(async ([name, declared]) => {
      const seen = isGivenByHand(declared) ? lastGiven(workspace, name, reflections) : fromSource(workspace, declared);
      return figureOf(workspace, name, declared, await seen);
    }),
  );
}
