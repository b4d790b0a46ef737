// state/alerts.cache: the alerts as they stood at some line of their ledger, so that a tick reads only what came after.
// It is disposable, and needs no SQLite.
import { readBytes, replaceFile } from '../../base/files.ts';
import { sha256 } from '../../base/text.ts';
import { type Head, START } from '../../ledger/lines.ts';
import { BREAKER_MEMORY_MS } from './breaker.ts';
import type { AlertKinds } from './events.ts';
import { type Alert, type AlertState, dueNotices, isLetter, noAlerts } from './state.ts';

/** Change this with `AlertState` or `absorb`. */
const VERSION = 4;

type Fold = { head: Head; state: AlertState };

export const emptyFold = (kinds: AlertKinds): Fold => ({ head: START, state: noAlerts(kinds) });

const checksum = (body: string): string => sha256(`${VERSION} ${body}`);

export function readAlertCache(file: string, kinds: AlertKinds): Fold {
  try {
    const [sum, body = ''] = (readBytes(file) ?? '').toString().split('\n');
    if (sum !== checksum(body)) return emptyFold(kinds);
    const { head, state } = JSON.parse(body);
    return { head, state: { ...state, kinds, alerts: new Map(state.alerts), seen: new Map(state.seen) } };
  } catch {
    return emptyFold(kinds);
  }
}

/** Leaves out what can no longer matter, or the cache would grow as the ledger does. */
function alertsToKeep(state: AlertState, now: number, horizon: number): Alert[] {
  const closed = new Map([...state.alerts].filter(([, { resolved }]) => resolved));
  const owed = new Set(dueNotices({ ...state, alerts: closed }, now).map(({ alert }) => alert));
  return [...state.alerts.values()].flatMap((alert) => {
    const { resolved, kind, told, snoozedUntil = 0 } = alert;
    if (!resolved || alert.held || owed.has(alert)) return [alert];
    if (Math.max(resolved.at, snoozedUntil) < horizon) return [];
    // One that was rightly never told must not seem owed once the alerts that spoke for it are left out.
    const silently = resolved.silently || told === 'nothing';
    return [{ ...alert, resolved: { ...resolved, silently }, message: isLetter(state, kind) ? '' : alert.message }];
  });
}

export function writeAlertCache(file: string, { head, state }: Fold, now: number): void {
  const horizon = now - BREAKER_MEMORY_MS;
  const kept = {
    ...state,
    kinds: undefined,
    alerts: alertsToKeep(state, now, horizon).map((alert) => [alert.id, alert]),
    seen: [...state.seen],
    sendings: state.sendings.filter(({ at }) => at >= horizon),
    asks: state.asks.filter(({ at, answeredAt = at }) => answeredAt >= horizon),
  };
  const body = JSON.stringify({ head, state: kept });
  try {
    replaceFile(file, `${checksum(body)}\n${body}\n`, { mode: 0o600 });
  } catch {
    // Without it the next tick is slower, and no worse.
  }
}
