import { DAY, HOUR, type Hours, MINUTE, SECOND } from './clock.ts';

/** Cents, or more digits when cents would hide the amount. */
export function usd(amount: number): string {
  const digits = amount > 0 && amount < 0.1 ? 4 : 2;
  return `$${amount.toFixed(digits).replace(/(\.\d\d\d*?)0+$/, '$1')}`;
}

/** Rounds to a millionth of a dollar, so that sums of prices compare as a person expects. */
export const roundUsd = (amount: number): number => Math.round(amount * 1e6) / 1e6;

export function duration(ms: number): string {
  if (ms < SECOND) return `${Math.round(ms)} ms`;
  if (ms < 10 * SECOND) return `${Number((ms / SECOND).toFixed(1))} s`;
  if (ms < 2 * MINUTE) return `${Math.round(ms / SECOND)} s`;
  if (ms < 2 * HOUR) return `${Math.round(ms / MINUTE)} min`;
  if (ms < 2 * DAY) return `${Number((ms / HOUR).toFixed(1))} h`;
  return `${Math.round(ms / DAY)} days`;
}

export function hoursText({ from, to }: Hours): string {
  const pad = (value: number): string => String(value).padStart(2, '0');
  return [from, to].map((minute) => `${pad(Math.floor(minute / 60))}:${pad(minute % 60)}`).join('-');
}

/** `12,345`, without the cost of loading Intl. */
export const figure = (n: number): string => String(n).replace(/\B(?=(\d{3})+$)/g, ',');

/** `1 run`, `3 runs`. */
export const count = (n: number, noun: string, plural = `${noun}s`): string => `${n} ${n === 1 ? noun : plural}`;

/** `a, b, c and 4 more`. */
export function some(names: readonly string[], most: number): string {
  const rest = names.length - most;
  return names.slice(0, most).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

export const stateName = (state: string): string => state.replaceAll('-', ' ');

/** Scores are rounded before they are compared, so that a limit falls where the printed number says it does. */
export const rounded = (value: number, digits = 1): number => Number(value.toFixed(digits));
