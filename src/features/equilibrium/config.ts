import * as z from 'zod/mini';
import { isJobName, JOB_NAME_RULE } from '../../base/job-name.ts';
import { didYouMean } from '../../base/suggest.ts';
import { DEFAULT_THRESHOLD } from '../../config/defaults.ts';
import { actionKinds, mode } from '../../config/keys/policy.ts';
import * as is from '../../config/values.ts';
import { named, settings } from '../../config/values.ts';

const score = is.whole(0, 100);
const layer = is.oneOf('physiological', 'operational', 'social', 'growth');
const multipliers = settings({
  maintenance: is.nonNegative,
  crunch: is.nonNegative,
  recovery: is.nonNegative,
  vacation: is.nonNegative,
});

/** How a source's records become one value, for a dimension and for a goal's figure. */
export const recordKeys = {
  records: is.text,
  where: named(is.anyText),
  value: is.text,
  decimal: is.oneOf('point', 'comma'),
  date: is.text,
  dateOrder: is.oneOf('dmy', 'mdy', 'ymd'),
  take: is.oneOf('latest', 'mean', 'sum', 'min', 'max', 'count'),
  lastDays: is.whole(1, 366),
};

const dimension = settings({
  file: is.text,
  command: is.command,
  from: is.oneOf('runs', 'tasks'),
  secrets: is.listOf(is.variableName),
  timeoutSeconds: is.positive,
  ...recordKeys,
  unit: is.text,
  nextDays: is.whole(1, 366),
  scale: named(score),
  maxAgeHours: is.positive,
  ageOf: is.oneOf('record', 'source'),
  weight: is.nonNegative,
  modes: multipliers,
  layer,
  threshold: score,
  minThreshold: score,
  maxThreshold: score,
  cooldownHours: is.nonNegative,
});

const gate = z.strictObject({
  type: is.oneOf('hard', 'soft', 'scope', 'tempo', 'upgrade'),
  dimension: is.name,
  ...settings({
    below: score,
    most: is.whole(0),
    factor: is.nonNegative,
    kinds: actionKinds,
    targets: is.listOf(is.text),
    domains: is.listOf(is.name),
    whenUnknown: mode,
  }).shape,
});

const equilibrium = settings({
  dimensions: named(dimension),
  gates: named(gate),
  layerRule: settings({ below: score, factor: is.nonNegative }),
  maxSnapshotAgeHours: is.positive,
});

export type DimensionConfig = z.output<typeof dimension>;
export type EquilibriumGateConfig = z.output<typeof gate>;
export type Layer = z.output<typeof layer>;
export type OperatingMode = keyof z.output<typeof multipliers>;

/** A key of `scale` that is a point on a line, and not a word. */
export const isScalePoint = (key: string): boolean => /^-?\d+(\.\d+)?$/.test(key);

/** Reads as "PATH must be EXPECTED, not GIVEN", or with nothing given as "PATH is missing". */
type Flaw = { path: string[]; expected?: string; given?: unknown };

const missing = (key: string): Flaw => ({ path: [key] });

const leftOut = <T extends object>(from: T, keys: readonly (keyof T & string)[], when: string): Flaw[] =>
  keys.flatMap((key) =>
    from[key] === undefined ? [] : { path: [key], expected: `left out ${when}`, given: from[key] },
  );

const atMostOne = (factor: number | undefined): Flaw[] =>
  factor !== undefined && factor > 1 ? [{ path: ['factor'], expected: 'a number from 0 to 1', given: factor }] : [];

function sourceFlaws(declared: DimensionConfig): Flaw[] {
  const [source, ...others] = (['file', 'command', 'from'] as const).filter((key) => declared[key] !== undefined);
  if (!source) return [{ path: [], expected: 'a dimension with a file, a command or "from"', given: declared }];
  const flaws = leftOut(declared, others, `when it has ${source}`);
  if (source !== 'command') flaws.push(...leftOut(declared, ['secrets', 'timeoutSeconds'], 'without a command'));
  if (source === 'from') {
    const ofSignals = [
      'records',
      'where',
      'value',
      'decimal',
      'date',
      'dateOrder',
      'take',
      'nextDays',
      'ageOf',
    ] as const;
    return [...flaws, ...leftOut(declared, ofSignals, 'when it has from')];
  }
  const { date, lastDays, nextDays, ageOf } = declared;
  if (date === undefined && (lastDays || nextDays || ageOf === 'record')) flaws.push(missing('date'));
  return lastDays ? [...flaws, ...leftOut(declared, ['nextDays'], 'when it has lastDays')] : flaws;
}

function scoringFlaws({ scale, threshold = DEFAULT_THRESHOLD, minThreshold, maxThreshold }: DimensionConfig): Flaw[] {
  const flaws: Flaw[] = [];
  const keys = Object.keys(scale ?? {});
  const points = new Set(keys.filter(isScalePoint).map(Number)).size;
  const isWords = points === 0 && keys.length > 0 && !keys.some((key) => /^\d/.test(key));
  if (scale && !isWords && (points < 2 || points < keys.length)) {
    const expected = 'two or more "number: score" pairs such as { 5: 0, 7.5: 100 }, or "word: score" pairs';
    flaws.push({ path: ['scale'], expected, given: scale });
  }
  if (minThreshold === undefined || maxThreshold === undefined) {
    if (minThreshold !== maxThreshold)
      flaws.push(missing(minThreshold === undefined ? 'minThreshold' : 'maxThreshold'));
  } else if (threshold < minThreshold || threshold > maxThreshold) {
    flaws.push({ path: ['threshold'], expected: 'from minThreshold to maxThreshold', given: threshold });
  }
  return flaws;
}

/** A gate that names nothing real, or holds a key that its type ignores, would guard nothing and never say so. */
function gateFlaws(declared: EquilibriumGateConfig, dimensions: string[]): Flaw[] {
  const { type, kinds, targets, domains } = declared;
  const when = `when the type is ${type}`;
  const flaws = [
    ...leftOut(declared, type === 'scope' ? ['below'] : ['most'], when),
    ...leftOut(declared, type === 'tempo' ? ['kinds', 'targets', 'domains'] : ['factor'], when),
    ...leftOut(declared, type === 'tempo' || type === 'soft' ? ['whenUnknown'] : [], when),
    ...atMostOne(declared.factor),
  ];
  if (!dimensions.includes(declared.dimension)) {
    const expected = `a declared dimension (${dimensions.join(', ') || 'there is none'})`;
    flaws.push({ path: ['dimension'], expected, given: declared.dimension });
  }
  if (type === 'scope' && declared.most === undefined) flaws.push(missing('most'));
  if (type === 'hard' && !kinds && !targets && !domains) {
    flaws.push({ path: [], expected: 'a gate with the kinds, targets or domains that it blocks', given: declared });
  }
  return flaws;
}

function flawsOf({ dimensions = {}, gates = {}, layerRule }: z.output<typeof equilibrium>): Flaw[] {
  const under = (path: string[], flaws: Flaw[]): Flaw[] =>
    flaws.map((flaw) => ({ ...flaw, path: [...path, ...flaw.path] }));
  const naming = (name: string): Flaw[] =>
    isJobName(name) ? [] : [{ path: [], expected: `named with ${JOB_NAME_RULE}`, given: name }];
  return [
    ...Object.entries(dimensions).flatMap(([name, each]) =>
      under(['dimensions', name], [...naming(name), ...sourceFlaws(each), ...scoringFlaws(each)]),
    ),
    ...Object.entries(gates).flatMap(([name, each]) =>
      under(['gates', name], [...naming(name), ...gateFlaws(each, Object.keys(dimensions))]),
    ),
    ...under(['layerRule'], atMostOne(layerRule?.factor)),
  ];
}

export const equilibriumKeys = {
  equilibrium: equilibrium.check(({ value, issues }) => {
    for (const { path, expected = '', given } of flawsOf(value)) {
      issues.push({ code: 'custom', path, message: expected, input: given });
    }
  }),
};

/** A gate on a misspelt domain would guard nothing. The domains are declared elsewhere, so the whole config is needed. */
export function equilibriumGateConflicts(gates: Record<string, EquilibriumGateConfig> = {}, domains: object = {}) {
  const declared = Object.keys(domains);
  return Object.entries(gates).flatMap(([name, { domains: covered = [] }]) => {
    const path = ['equilibrium', 'gates', name, 'domains'];
    return covered
      .filter((domain) => !declared.includes(domain))
      .map((domain) => ({
        path,
        message: `${path.join('.')} names ${domain}, which is not in trust.domains.${didYouMean(domain, declared)}`,
      }));
  });
}
