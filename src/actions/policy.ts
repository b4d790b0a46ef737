// The one decision on whether an action may go ahead by itself: kill switch, then policy, then the day's allowance.
import { dayOf } from '../store/clock.ts';
import type { Mode } from '../store/config/schema.ts';
import { describePause, pauseOver } from '../store/kill-switch.ts';
import { automaticApplies } from '../store/ledgers/action-queries.ts';
import type { ActionKind } from '../store/ledgers/actions.ts';
import type { Store } from '../store/store.ts';
import { CONFIG_FILE } from '../store/workspace.ts';
import { kindNamed, namedTarget } from './kinds/handlers.ts';

/** What makes one action riskier than others of its kind. Each is a setting under that kind's policy. */
export type Trait = 'cuts' | 'firstLimits' | 'risky';

export type Stage = { stage: 'kill-switch' | 'config' | 'policy' | 'handler' | 'daily'; mode: Mode; why: string };

/** The strictest stage decides; of equals, the first. */
export type Ruling = Stage & { stages: Stage[] };

const DEFAULT_DAILY = 5;
const STRICTEST_FIRST: Mode[] = ['block', 'draft', 'auto'];

const TRAIT_NAMES: Record<Trait, string> = {
  cuts: 'it cuts a limit',
  firstLimits: "it is the job's first limit",
  risky: 'the note holds a URL or a command',
};

type Rules = Partial<Record<Trait | 'default', Mode>> & { daily?: number; targets?: Record<string, Mode> };

export function rule(store: Store, kind: ActionKind, target: string, trait?: Trait): Ruling {
  const rules: Rules = store.config.policy?.[kind] ?? {};
  const setting = (name: string, value: Mode | undefined, otherwise: Mode, because = ''): Stage => ({
    stage: 'policy',
    mode: value ?? otherwise,
    why: `${because}policy.${kind}.${name} is ${value ?? `${otherwise} by default`}`,
  });
  const { defaultMode, reserved, unable } = kindNamed(kind);
  const held = reserved ?? unable?.(store.config);
  const named = namedTarget(store, kind, target, Object.keys(rules.targets ?? {}));
  const pause = pauseOver(store);
  const { start, end } = dayOf(store.now(), store.config.timezone);
  const [used, daily] = [automaticApplies(store, kind, start, end), rules.daily ?? DEFAULT_DAILY];

  const general =
    named === undefined
      ? setting('default', rules.default, defaultMode(store.config))
      : setting(`targets.${named}`, rules.targets?.[named], 'draft');
  const possible: (Stage | undefined | false)[] = [
    pause && { stage: 'kill-switch', mode: 'block', why: describePause(pause) },
    store.configProblem !== undefined && { stage: 'config', mode: 'block', why: `${CONFIG_FILE} has a mistake` },
    trait && setting(trait, rules[trait], 'draft', `${TRAIT_NAMES[trait]}, and `),
    general,
    held !== undefined && { stage: 'handler', mode: 'draft', why: held },
    {
      stage: 'daily',
      mode: used < daily ? 'auto' : 'draft',
      why: `${used} of today's ${daily} automatic changes are used (policy.${kind}.daily)`,
    },
  ];
  const stages = possible.filter((stage) => typeof stage === 'object');
  const [decisive = general] = STRICTEST_FIRST.flatMap((mode) => stages.filter((stage) => stage.mode === mode));
  return { ...decisive, stages };
}
