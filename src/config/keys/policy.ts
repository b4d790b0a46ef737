// What the kinds of action declare their keys under `policy` with. Each kind's section is in its own file.
import { optional, type Section, type Settings, section, withDefault } from '../shape.ts';
import * as is from '../values.ts';

/** The keys that every kind of action has under `policy`. */
export const RULES = {
  default: withDefault(is.mode, 'auto', 'The mode for this kind of action: auto, draft or block.'),
  daily: withDefault(is.whole(0), 5, 'The most automatic changes of this kind in a day. The rest wait for you.'),
  targets: optional(is.mapOf(is.mode), "A mode for each job or note named here, in place of the kind's default."),
};

/** The same, for a kind that waits for the operator unless they say otherwise. */
export const draftRules = (what: string) => ({
  ...RULES,
  default: withDefault(is.mode, 'draft', `The mode for ${what}.`),
});

/** What makes one action riskier than others of its kind. `flag` and `help` are for `action-gate check`. */
type Trait = { because: string; flag: string; help: string };

/** The key for the actions that have a trait. They wait for the operator unless it says otherwise. */
export const trait = (what: string, words: Trait) => ({
  ...withDefault(is.mode, 'draft', `The mode for ${what}.`),
  trait: words,
});

export type Rules = Settings<typeof RULES>;

export type KindPolicy = Section & {
  keys: Record<string, { trait?: Trait }>;
  defaults: Required<Omit<Rules, 'targets'>>;
};

export const POLICY = section(
  'Which proposed changes apply by themselves (auto), wait for you (draft) or are refused (block).',
  {},
);

/** The bounds on an edit of a limit go by this too, whoever proposed it. */
export const AUDIT = section('How budget-audit works.', {
  caution: withDefault(
    is.oneOf('tight', 'balanced', 'safe'),
    'balanced',
    'How much room a recommended limit leaves: tight, balanced or safe.',
  ),
});

export const REVIEW = section('Changes that wait for your decision.', {
  expireDays: withDefault(is.positive, 14, 'How long a change waits for your decision before it expires.'),
});
