import fs from 'node:fs';
import { codeOf } from '../store/errors.ts';
import { oneLine } from '../store/text.ts';
import { statePath, type Workspace } from '../store/workspace.ts';
import type { AlertBook } from './book.ts';
import { type Condition, isLetter } from './events.ts';
import { compose, composeLetter, type Message } from './message.ts';
import { type Sent, send, timeoutMs } from './routes.ts';
import { type Alert, alertId, dueNotices, type Fate, type Notice, reconcile } from './state.ts';

/** One message may be refused for what it holds. After a second, the route is taken to be down until the next try. */
const MOST_FAILURES = 2;

/** `sent` and `pending` count alerts. `text` is the message, which in a dry run is all that happens. */
export type Delivery = { sent: number; pending: number; errors: string[]; text?: string };

/** Makes the open alerts match `conditions`, then tells the operator what is due. No lock is held while it sends. */
export async function alertAbout(
  workspace: Workspace,
  book: AlertBook,
  conditions: readonly Condition[],
  fateOf: (alert: Alert) => Fate,
): Promise<Delivery> {
  const clean = conditions.map((each) => ({ ...each, message: oneLine(workspace.redact(each.message), 600) }));
  book.update((state) => reconcile(state, clean, fateOf));
  if (dueNotices(book.state, workspace.now()).length === 0) return { sent: 0, pending: 0, errors: [] };

  const lease = statePath(workspace, 'alerts.sending');
  let [due, ours] = [[] as Notice[], false];
  book.update((state) => {
    due = dueNotices(state, workspace.now());
    ours = due.length > 0 && (workspace.dryRun || takeLease(lease, timeoutMs(workspace)));
    return [];
  });
  if (!ours) return { sent: 0, pending: due.length, errors: [] };

  // The ledger has each alert as it was first raised. A reminder should have today's figures.
  const latest = new Map(clean.map((condition) => [alertId(condition), condition.message]));
  const current = due.map(({ alert, purpose }) => ({
    purpose,
    alert: { ...alert, message: latest.get(alert.id) ?? alert.message },
  }));
  const parcels = parcelsOf(current, workspace.now());
  const text = parcels.map(({ message }) => message.text).join('\n\n');
  if (workspace.dryRun) return { sent: 0, pending: due.length, errors: [], text };

  const errors = new Set<string>();
  let [sent, failures] = [0, 0];
  for (const parcel of parcels) {
    if (failures === MOST_FAILURES) break;
    const attempt = await post(workspace, book, parcel);
    for (const error of attempt.errors) errors.add(error);
    if (attempt.through.length > 0) sent += parcel.notices.length;
    else failures += 1;
    quietly(() => fs.utimesSync(lease, new Date(), new Date()));
  }
  quietly(() => fs.rmSync(lease, { force: true }));
  return { sent, pending: due.length - sent, errors: [...errors], text };
}

type Parcel = { notices: Notice[]; message: Message };

/** Problems go first, so that no letter can keep them waiting. */
function parcelsOf(notices: readonly Notice[], now: number): Parcel[] {
  const problems = notices.filter(({ alert }) => !isLetter(alert.kind));
  const letters = notices.filter(({ alert }) => isLetter(alert.kind));
  return [
    ...(problems.length > 0 ? [{ notices: problems, message: compose(problems, now) }] : []),
    ...letters.map((letter) => ({ notices: [letter], message: composeLetter(letter) })),
  ];
}

async function post(workspace: Workspace, book: AlertBook, { notices, message }: Parcel): Promise<Sent> {
  const { through, errors } = await send(workspace, message);
  const delivered = through.length > 0;
  book.update(({ deliveryError }) => {
    const alerts = Object.fromEntries(notices.map(({ alert, purpose }) => [alert.id, purpose]));
    if (delivered) return [{ type: 'alert.sent', route: through.join(', '), alerts }];
    return deliveryError === errors[0] ? [] : [{ type: 'alert.undelivered', error: errors[0] ?? '' }];
  });
  for (const error of errors) workspace.warn(`${error}.`);
  if (!delivered) workspace.warn(`This could not be delivered, and will be tried again:\n${message.text}`);
  return { through, errors };
}

/** Keeps two processes from sending the same alerts. When in doubt it says yes: twice is better than never. */
function takeLease(file: string, sendMs: number): boolean {
  try {
    const age = Date.now() - fs.statSync(file).mtimeMs;
    const holder = Number(fs.readFileSync(file, 'utf8'));
    if (holder > 0 && Math.abs(age) < 2 * sendMs + 10_000 && process.kill(holder, 0)) return false;
  } catch (error) {
    if (!['ENOENT', 'ESRCH'].includes(codeOf(error))) return true;
  }
  quietly(() => fs.writeFileSync(file, String(process.pid)));
  return true;
}

/** A full disk must not stop the alert about the full disk, and a lease ends with its process anyway. */
function quietly(changeLease: () => void): void {
  try {
    changeLease();
  } catch {
    // At worst, an alert is sent twice.
  }
}
