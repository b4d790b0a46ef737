import { isJobName, JOB_NAME_RULE } from '../../base/job-name.ts';
import { didYouMean } from '../../base/suggest.ts';
import type { Config } from '../../config/schema.ts';
import {
  assumed,
  type ConfigFlaw,
  checked,
  type Mistake,
  named,
  optional,
  required,
  type Settings,
  section,
  type ValueOf,
  withDefault,
} from '../../config/shape.ts';
import * as is from '../../config/values.ts';

const multiplier = (mode: string) => assumed(is.nonNegative, 1, `What its weight is multiplied by in ${mode} mode.`);

export const MODES = section('What its weight is multiplied by in each mode.', {
  maintenance: multiplier('maintenance'),
  crunch: multiplier('crunch'),
  recovery: multiplier('recovery'),
  vacation: multiplier('vacation'),
});

export const RUNS_DAYS = 7;

/** How a source's records become one value, for a dimension and for a goal's figure. */
export const RECORD_KEYS = {
  records: optional(is.text, 'The path to the list of records in a JSON object, such as data.days.', 'its only list'),
  where: optional(is.mapOf(is.anyText), 'Only the records that have these values count, such as { status: active }.'),
  value: assumed(is.text, 'value', 'The column, or the path in a JSON record, that holds the value.'),
  decimal: optional(is.oneOf('point', 'comma'), 'Either point or comma.', 'what the column shows'),
  date: optional(is.text, "The column or path that holds a record's date."),
  dateOrder: optional(is.oneOf('dmy', 'mdy', 'ymd'), 'One of dmy, mdy and ymd.', 'what the column shows'),
  take: assumed(
    is.oneOf('latest', 'mean', 'sum', 'min', 'max', 'count'),
    'latest',
    'How records become one value: latest, mean, sum, min, max or count.',
  ),
  lastDays: optional(
    is.whole(1, 366),
    'Only the records of this many days, ending today, count.',
    `all, or ${RUNS_DAYS} for runs`,
  ),
};

export const DIMENSION = section('One dimension. It has one of file, command and from.', {
  file: optional(is.text, 'A JSON, JSONL or CSV file, relative to the workspace.'),
  command: optional(is.command, 'A command that prints one value, or what such a file would hold.'),
  from: optional(is.oneOf('runs', 'tasks'), "Either runs or tasks, for a score from the workspace's own ledgers."),
  secrets: optional(is.secrets, 'The names of the values in .env that the command gets.'),
  timeoutSeconds: assumed(is.positive, 30, 'How long the command may take.'),
  ...RECORD_KEYS,
  unit: optional(is.text, 'What the value counts. With hours, minutes or seconds, durations are read.'),
  nextDays: optional(is.whole(1, 366), 'Only the records of this many days, starting today, count.'),
  scale: optional(
    is.mapOf(is.percent),
    'Values and their scores, such as { 5: 0, 7.5: 100 }.',
    'the value is the score',
  ),
  maxAgeHours: assumed(is.positive, 48, 'Older data is unknown.'),
  ageOf: optional(
    is.oneOf('record', 'source'),
    'Whose age counts: the newest record, or the source.',
    'record with date, but source with nextDays',
  ),
  weight: assumed(is.nonNegative, 1, 'Its share of the composite, against the other weights.'),
  modes: MODES,
  layer: assumed(
    is.oneOf('physiological', 'operational', 'social', 'growth'),
    'operational',
    'One of physiological, operational, social and growth.',
  ),
  threshold: assumed(is.percent, 70, 'A score under this is a gap.'),
  minThreshold: optional(is.percent, 'With maxThreshold, it lets the threshold adapt, and no lower than this.'),
  maxThreshold: optional(is.percent, 'The highest that the threshold may adapt to.'),
  cooldownHours: assumed(is.nonNegative, 6, 'How long an agent loop leaves this gap alone after it has worked on it.'),
});

export const EQUILIBRIUM_GATE = section('One gate.', {
  type: required(is.oneOf('hard', 'soft', 'scope', 'tempo', 'upgrade'), 'One of hard, soft, scope, tempo and upgrade.'),
  dimension: required(is.name, 'The dimension that closes it.'),
  below: optional(is.percent, 'It is closed while the score is under this.', "the dimension's threshold"),
  most: optional(is.whole(0), 'For a scope gate: it is closed while the dimension has this many items.'),
  factor: assumed(is.nonNegative, 0.5, 'For a tempo gate: what the alert budget is multiplied by.'),
  kinds: optional(is.actionKinds, 'The kinds of action that it covers.', 'depends on the type'),
  targets: optional(is.texts, 'The targets that it covers, where * stands for any text.', 'all'),
  domains: optional(is.listOf(is.name), 'The domains of trust that it covers.', 'all'),
  whenUnknown: assumed(is.mode, 'draft', 'Its answer while the dimension is unknown: auto, draft or block.'),
});

export const LAYER_RULE = section('What a low physiological score does to the layers above it.', {
  below: withDefault(is.percent, 40, 'A physiological score under this suppresses the higher layers.'),
  factor: withDefault(is.nonNegative, 0.5, 'What the weight of a suppressed dimension is multiplied by.'),
});

export const EQUILIBRIUM = section(
  'Scores from 0 to 100 for what you want kept in balance, and the equilibrium gates that they close.',
  {
    dimensions: named('What is scored, each under a name of your choice.', DIMENSION),
    gates: named('Equilibrium gates on actions and alerts, each under a name of your choice.', EQUILIBRIUM_GATE),
    layerRule: LAYER_RULE,
    maxSnapshotAgeHours: withDefault(
      is.positive,
      24,
      'How long equilibrium gates go by a snapshot. After that its scores are unknown.',
    ),
  },
);

export type DimensionConfig = ValueOf<typeof DIMENSION>;
export type EquilibriumGateConfig = ValueOf<typeof EQUILIBRIUM_GATE>;
export type Layer = ValueOf<typeof DIMENSION.keys.layer>;
export type OperatingMode = keyof typeof MODES.keys;

/** A key of `scale` that is a point on a line, and not a word. */
export const isScalePoint = (key: string): boolean => /^-?\d+(\.\d+)?$/.test(key);

const missing = (key: string): ConfigFlaw => ({ path: [key] });

const leftOut = <T extends object>(from: T, keys: readonly (keyof T & string)[], when: string): ConfigFlaw[] =>
  keys.flatMap((key) =>
    from[key] === undefined ? [] : { path: [key], expected: `left out ${when}`, given: from[key] },
  );

const atMostOne = (factor: number | undefined): ConfigFlaw[] =>
  factor !== undefined && factor > 1 ? [{ path: ['factor'], expected: 'a number from 0 to 1', given: factor }] : [];

function sourceFlaws(declared: DimensionConfig): ConfigFlaw[] {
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

function scoringFlaws({
  scale,
  threshold = DIMENSION.defaults.threshold,
  minThreshold,
  maxThreshold,
}: DimensionConfig): ConfigFlaw[] {
  const flaws: ConfigFlaw[] = [];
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

/** An equilibrium gate with an unknown name in it, or a key that its type ignores, would silently guard nothing. */
function gateFlaws(declared: EquilibriumGateConfig, dimensions: string[]): ConfigFlaw[] {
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
    flaws.push({
      path: [],
      expected: 'an equilibrium gate with the kinds, targets or domains that it blocks',
      given: declared,
    });
  }
  return flaws;
}

function flawsOf({ dimensions = {}, gates = {}, layerRule }: ValueOf<typeof EQUILIBRIUM>): ConfigFlaw[] {
  const under = (path: string[], flaws: ConfigFlaw[]): ConfigFlaw[] =>
    flaws.map((flaw) => ({ ...flaw, path: [...path, ...flaw.path] }));
  const naming = (name: string): ConfigFlaw[] =>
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

/** An equilibrium gate on a misspelt domain would guard nothing. Domains are declared elsewhere in the config. */
export function conflicts({ equilibrium, trust }: Config): Mistake[] {
  const declared = Object.keys(trust?.domains ?? {});
  return Object.entries(equilibrium?.gates ?? {}).flatMap(([name, { domains: covered = [] }]) => {
    const path = ['equilibrium', 'gates', name, 'domains'];
    return covered
      .filter((domain) => !declared.includes(domain))
      .map((domain) => ({
        path,
        message: `${path.join('.')} names ${domain}, which is not in trust.domains.${didYouMean(domain, declared)}`,
      }));
  });
}

export const keys = { equilibrium: checked(EQUILIBRIUM, flawsOf) };

declare module '../../config/schema.ts' {
  interface Config extends Settings<typeof keys> {}
}
