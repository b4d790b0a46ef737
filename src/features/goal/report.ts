// A goal in words.
import { dayNumber } from '../../base/clock.ts';
import { count } from '../../base/format.ts';
import type { Part } from '../../base/markdown.ts';
import type { Goal } from './goal.ts';
import type { Figure } from './progress.ts';
import type { Reflection } from './reflections.ts';
import type { Day, Scorecard, Timeline } from './scorecard.ts';

export const PROMPTS = {
  highestLeverage: 'The most valuable thing that you did',
  delegationCheck: 'What you handed over, or should have',
  energyFulfillment: 'Energy and fulfilment, 1 to 10',
  notes: 'Notes',
} as const;

const MARKS: Record<Day['state'], string> = { done: '#', missed: 'x', open: '?', ahead: '.' };

const orUnknown = (value: number | null, suffix = ''): string => (value === null ? 'unknown' : `${value}${suffix}`);

export function goalPart(goal: Goal): Part {
  const { title, start, end, days, today } = goal;
  const away = (date: string): string => count(Math.abs(dayNumber(date) - dayNumber(today)), 'day');
  const text = {
    upcoming: `It starts in ${away(start)}, on ${start}, and lasts until ${end}.`,
    active: `Day ${goal.dayNumber} of ${days} (${goal.progressPct}%), with ${count(goal.daysRemaining, 'day')} left after today. It ends on ${end}.`,
    elapsed: `This goal has elapsed: it ran from ${start} to ${end}, and ended ${away(end)} ago.`,
  }[goal.status];
  return { title, text };
}

function habitText({ done, missed, completionPct, streak, longestStreak }: Omit<Timeline, 'days'>): string {
  if (completionPct === null) return 'No reflection yet.';
  return `Reflected on ${done} of ${count(done + missed, 'day')} (${completionPct}%). The streak is ${streak}, and the longest ${longestStreak}.`;
}

export function progressParts(figures: readonly Figure[]): Part[] {
  if (figures.length === 0) return [];
  const rows = figures.map(({ name, unit, value, baseline, target, progressPct, state }) => [
    unit ? `${name} (${unit})` : name,
    orUnknown(value),
    ...(target === null
      ? ['', '', '']
      : [`${baseline}`, `${target}`, state === 'known' && progressPct === null ? '' : orUnknown(progressPct, '%')]),
  ]);
  const items = figures.flatMap((figure) =>
    figure.state === 'unknown' ? [[`${figure.name} is unknown: ${figure.why.replace(/\.$/, '')}.`]] : [],
  );
  return [{ title: 'Progress', table: { header: ['Figure', 'Now>', 'From>', 'To>', 'Of the way>'], rows }, items }];
}

export function todayParts({ goal, today, ...totals }: Scorecard): Part[] {
  const asked = today
    ? [[today.reflected ? "Today's reflection is saved." : `Today's question: ${today.question}`]]
    : [];
  const hint = today?.reflected === false ? [['To answer: loopkeeper goal reflect']] : [];
  const { title, text = '' } = goalPart(goal);
  return [{ title, items: [[text], ...(goal.status === 'upcoming' ? [] : [[habitText(totals)]]), ...asked, ...hint] }];
}

export function scorecardParts(card: Scorecard): Part[] {
  const { last7Days, weekBefore, overall } = card.energy;
  const energy = `Energy: ${orUnknown(last7Days)} in the last 7 days, ${orUnknown(weekBefore)} in the week before, ${orUnknown(overall)} overall.`;
  const last = card.lastReflectionOn ? [[`The last was on ${card.lastReflectionOn}.`]] : [];
  return [
    goalPart(card.goal),
    { title: 'Reflections', items: [[habitText(card)], ...last, [energy]] },
    ...progressParts(card.figures),
  ];
}

export function timelineParts(goal: Goal, timeline: Timeline): Part[] {
  const rows = timeline.days
    .filter(({ day }) => day % 7 === 1)
    .map(({ day, date }, week) => {
      const days = timeline.days.slice(day - 1, day + 6);
      return [
        `${week + 1}`,
        date,
        days.map(({ state }) => MARKS[state]).join(' '),
        days.some(({ energy }) => energy) ? days.map(({ energy }) => energy ?? '-').join(' ') : '',
      ];
    });
  const table = { header: ['Week>', 'From', 'Days', 'Energy'], rows };
  return [
    goalPart(goal),
    { title: 'Timeline', table, items: [['# done, x missed, ? today, . ahead'], [habitText(timeline)]] },
  ];
}

export function reflectionPart(reflection: Reflection): Part {
  const { date, day, rotationQuestion, figures = {} } = reflection;
  const answers: [string, string | number | undefined][] = [
    [`${PROMPTS.highestLeverage}:`, reflection.highestLeverage],
    [`${PROMPTS.delegationCheck}:`, reflection.delegationCheck],
    [`${PROMPTS.energyFulfillment}:`, reflection.energyFulfillment],
    [rotationQuestion, reflection.rotationAnswer],
    [`${PROMPTS.notes}:`, reflection.notes],
    ...Object.entries(figures).map(([name, value]): [string, number] => [`${name}:`, value]),
  ];
  const items = answers.flatMap(([asked, answer]) => {
    if (answer === undefined) return [];
    return [typeof answer === 'number' ? [`${asked} ${answer}`] : [asked, ...answer.split('\n')]];
  });
  return { title: `${date}, day ${day}`, items };
}
