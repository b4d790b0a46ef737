// The one decision on whether an action may go ahead by itself: kill switch, policy, gates, firebreak, and then the
// day's allowance.

import type { Mode } from '../../config/schema.ts';
import { CONFIG_FILE, thisDay } from '../../config/workspace.ts';
import { equilibriumGateVerdicts } from '../../features/equilibrium/gates.ts';
import { domainOf, domainsOf } from '../../features/trust/domains.ts';
import { firebreak } from '../../features/trust/firebreak.ts';
import { describePause, pauseOver } from '../workspace/kill-switch.ts';
import type { Store } from '../workspace/store.ts';
import { kindNamed, namedTarget } from './kinds/kinds.ts';
import { type ActionKind, bareTarget, type Decision, type Proposal, type Stage } from './ledger.ts';
import { automaticApplies } from './queries.ts';

/** What makes one action riskier than others of its kind. Each is a setting under that kind's policy. */
export type Trait = 'cuts' | 'firstLimits' | 'risky';

/** `job` is the one whose run filed the action. */
type Circumstances = { trait?: Trait; job?: string };

/** `governed` is whether the workspace has gates or trust. */
type Ruling = Stage & { stages: Stage[]; domain: string | undefined; governed: boolean };

const DEFAULT_DAILY = 5;
const STRICTEST_FIRST: Mode[] = ['block', 'draft', 'auto'];

const leniency = (mode: Mode): number => STRICTEST_FIRST.indexOf(mode);

/** The strictest stage decides, and of equals the first. But the handler's comes before any, since no policy lifts it. */
const outranks = (later: Stage, first: Stage): boolean =>
  later.mode === first.mode ? later.stage === 'handler' : leniency(later.mode) < leniency(first.mode);

const TRAIT_NAMES: Record<Trait, string> = {
  cuts: 'it cuts a limit',
  firstLimits: "it is the job's first limit",
  risky: 'the note holds a URL or a command',
};

type Rules = Partial<Record<Trait | 'default', Mode>> & { daily?: number; targets?: Record<string, Mode> };

const NOT_PAUSED: Stage = { stage: 'kill-switch', mode: 'auto', why: 'the kill switch is off' };

export function rule(store: Store, kind: ActionKind, target: string, { trait, job }: Circumstances = {}): Ruling {
  const domain = domainOf(store, kind, target);
  const governed = domainsOf(store).length > 0 || Object.keys(store.config.equilibrium?.gates ?? {}).length > 0;
  const verdicts = equilibriumGateVerdicts(store, { kind, target, domain: domain?.name });
  const pause = pauseOver(store);
  const possible: (Stage | undefined | false)[] = [
    pause && { stage: 'kill-switch', mode: 'block', why: describePause(pause) },
    store.configProblem !== undefined && { stage: 'config', mode: 'block', why: `${CONFIG_FILE} has a mistake` },
    ...policyStages(store, kind, target, trait),
    ...verdicts.map(({ mode, why }): Stage => ({ stage: 'gate', mode, why })),
    domain && firebreak(store, domain, job),
    dailyStage(store, kind),
  ];
  const stages = possible.filter((stage) => typeof stage === 'object');
  const decisive = stages.reduce((first, later) => (outranks(later, first) ? later : first));
  return { ...decisive, stages: governed && !pause ? [NOT_PAUSED, ...stages] : stages, domain: domain?.name, governed };
}

function policyStages(store: Store, kind: ActionKind, target: string, trait?: Trait): (Stage | undefined)[] {
  const rules: Rules = store.config.policy?.[kind] ?? {};
  const setting = (name: string, value: Mode | undefined, otherwise: Mode, because = ''): Stage => ({
    stage: 'policy',
    mode: value ?? otherwise,
    why: `${because}policy.${kind}.${name} is ${value ?? `${otherwise} by default`}`,
  });
  const { defaultMode, reserved, unable } = kindNamed(kind);
  const held = reserved ?? unable?.(store.config);
  // Of two spellings of one place, the stricter holds.
  const written = Object.entries(rules.targets ?? {})
    .sort(([, a], [, b]) => leniency(a) - leniency(b))
    .map(([name]) => name);
  const named = namedTarget(store, kind, target, written);
  // Leave to run a command is for one folder, but a bar on it holds in all of them.
  const bare = bareTarget(kind, target);
  const elsewhere = named === undefined && written.includes(bare) ? rules.targets?.[bare] : undefined;
  return [
    trait && setting(trait, rules[trait], 'draft', `${TRAIT_NAMES[trait]}, and `),
    named === undefined
      ? setting('default', rules.default, defaultMode)
      : setting(`targets.${named}`, rules.targets?.[named], 'draft'),
    elsewhere && elsewhere !== 'auto' ? setting(`targets.${bare}`, elsewhere, 'draft') : undefined,
    held === undefined ? undefined : { stage: 'handler', mode: 'draft', why: held },
  ];
}

function dailyStage(store: Store, kind: ActionKind): Stage {
  const { start, end } = thisDay(store);
  const used = automaticApplies(store, kind, start, end);
  const daily = store.config.policy?.[kind]?.daily ?? DEFAULT_DAILY;
  return {
    stage: 'daily',
    mode: used < daily ? 'auto' : 'draft',
    why: `${used} of today's ${daily} automatic changes are used (policy.${kind}.daily)`,
  };
}

/** A step with what the ledger keeps of the ruling behind it. That is nothing where the policy alone decides. */
export function ruled<S extends { action: Proposal; decision: Decision }>(
  step: S,
  { governed, domain, stages }: Ruling,
): S {
  return governed ? { ...step, action: { ...step.action, domain }, decision: { ...step.decision, stages } } : step;
}
