// The review as one of upkeep's chores, so that it comes without a line of its own in the crontab.
import fs from 'node:fs';
import { addDays } from '../../base/clock.ts';
import { hasNotifier } from '../../config/workspace.ts';
import { openAlertBook } from '../../core/alerts/book.ts';
import { budgetIsOn } from '../../core/alerts/budget.ts';
import { alertId } from '../../core/alerts/state.ts';
import { today } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import { reviewFile, weeklyReview } from './review.ts';

const isGoverned = ({ config }: Store): boolean =>
  budgetIsOn(config) || Object.keys({ ...config.equilibrium?.dimensions, ...config.trust?.domains }).length > 0;

/** With a notifier it is the letter that counts: a page from `--no-send`, or from before a crash, has told nobody. */
async function hadReviewThisWeek(store: Store): Promise<boolean> {
  const dates = Array.from({ length: 7 }, (_, back) => addDays(today(store), -back));
  if (!hasNotifier(store)) return dates.some((date) => fs.existsSync(reviewFile(store, date)));
  const { alerts } = (await openAlertBook({ ...store, dryRun: true })).state;
  return dates.some((date) => alerts.has(alertId({ kind: 'review', subject: date })));
}

/** What it says ends up in logs and cron's mail, so it holds no score. */
export async function reviewIfDue(store: Store): Promise<string[]> {
  if (!isGoverned(store) || (await hadReviewThisWeek(store))) return [];
  const { file, undelivered } = await weeklyReview(store);
  const unsent = undelivered ? ' Its letter was not delivered, and will be tried again.' : '';
  return [`${store.dryRun ? 'Would write' : 'Wrote'} the weekly review to ${file}.${unsent}`];
}
