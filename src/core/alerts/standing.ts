// The alert budget and the breaker as they stand, for a person or the weekly review. Nothing here is recorded.
import { dayOf, iso } from '../../base/clock.ts';
import { count } from '../../base/format.ts';
import type { Part } from '../../base/markdown.ts';
import { oneLine } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import { openAlertBook } from './book.ts';
import { breakerRules, nextCheckOf } from './breaker.ts';
import { allowanceOf, breakerIsOn, budgetIsOn, type Class, overflowOf } from './budget.ts';
import { gauge } from './gauges.ts';
import type { Alert, AlertState } from './state.ts';

/** `daily` is the rate after the breaker and the tempo, and `today` what that comes to in whole alerts. */
type Use = { daily: number; today: number; used: number };

/** `over` when its condition has ended since. */
export type Overflow = Pick<Alert, 'id' | 'kind' | 'name' | 'message'> & { heldAt: string; why: string; over: boolean };

export type AlertBudget = Record<Class, Use> & {
  enabled: boolean;
  tempo: number;
  resetsAt: string;
  overflow: Overflow[];
};

export type BreakerState = ReturnType<typeof breakerRules> & {
  state: 'off' | 'closed' | 'tripped';
  /** Of the last 7 days. `compliance` is a percentage, or null when nothing was asked. */
  answered: number;
  asked: number;
  compliance: number | null;
  lowDays: number;
  trippedOn: string | null;
  nextCheckOn: string | null;
};

async function current(workspace: Workspace): Promise<{ state: AlertState; tempo: number }> {
  const looking = { ...workspace, dryRun: true };
  const book = await openAlertBook(looking);
  const tempo = budgetIsOn(workspace.config) ? await gauge(looking, book) : 1;
  return { state: book.state, tempo };
}

export async function alertBudget(workspace: Workspace): Promise<AlertBudget> {
  const { config, now } = workspace;
  const { state, tempo } = await current(workspace);
  const use = (of: Class): Use => {
    const { daily, places, taken } = allowanceOf(config, state, tempo, now(), of);
    return { daily, today: places, used: taken.length };
  };
  return {
    enabled: budgetIsOn(config),
    interruptive: use('interruptive'),
    informative: use('informative'),
    tempo,
    resetsAt: iso(dayOf(now(), config.timezone).end),
    overflow: overflowOf(state).map(({ id, kind, name, message, held, resolved }) => ({
      id,
      kind,
      name,
      message: oneLine(message, 200),
      heldAt: iso(held.at),
      why: held.why,
      over: resolved !== undefined,
    })),
  };
}

export async function breakerState(workspace: Workspace): Promise<BreakerState> {
  const isOn = breakerIsOn(workspace.config);
  const breaker = isOn ? (await current(workspace)).state.breaker : undefined;
  const { answered = 0, asked = 0, lowDays = 0, trippedOn = null } = breaker ?? {};
  return {
    state: !isOn ? 'off' : trippedOn ? 'tripped' : 'closed',
    answered,
    asked,
    compliance: asked > 0 ? Math.round((1000 * answered) / asked) / 10 : null,
    lowDays,
    trippedOn,
    nextCheckOn: (breaker && nextCheckOf(breaker)) ?? null,
    ...breakerRules(workspace.config),
  };
}

function breakerText(breaker: BreakerState): string {
  const { state, answered, asked, compliance, lowDays } = breaker;
  if (state === 'off') return 'Off.';
  const week =
    asked > 0
      ? `You answered ${answered} of ${count(asked, 'alert')} in the last 7 days (${compliance}%).`
      : 'No alert needed an answer in the last 7 days.';
  if (state === 'tripped')
    return `Tripped on ${breaker.trippedOn}, so the budget is halved. ${week} Over ${breaker.restoreAbove}% on ${breaker.nextCheckOn} restores it.`;
  const streak =
    lowDays > 0
      ? ` It has been under ${breaker.tripBelow}% for ${count(lowDays, 'day')}, and trips at ${breaker.tripDays}.`
      : '';
  return `Not tripped. ${week}${streak}`;
}

export function attentionReport(budget: AlertBudget, breaker: BreakerState): Part[] {
  const items = budget.overflow.map(({ id, kind, name, message, over }) => [
    `${id} ${kind} ${name}${over ? ' (over now)' : ''}`,
    message,
  ]);
  const overflow = items.length > 0 ? [{ title: 'Held for the weekly review', items }] : [];
  if (!budget.enabled)
    return [
      { text: 'Alerts are not rationed. To start: loopkeeper config set alerts.budget.enabled true' },
      ...overflow,
    ];
  const rows = (['interruptive', 'informative'] as const).map((of) => {
    const { used, today, daily } = budget[of];
    return [of, ...[used, today, Number(daily.toFixed(2))].map(String)];
  });
  const text = budget.tempo < 1 ? `A closed tempo gate cuts it to ${Math.round(budget.tempo * 100)}%.` : undefined;
  return [
    { title: 'Alert budget', table: { header: ['Class', 'Sent today>', 'Allowed today>', 'A day>'], rows }, text },
    ...overflow,
    { title: 'Circuit breaker', text: breakerText(breaker) },
  ];
}
