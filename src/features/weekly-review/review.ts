// Writing and sending the review. It is also one of upkeep's chores, so that it needs no line of its own in the crontab.

import fs from 'node:fs';
import { addDays } from '../../base/clock.ts';
import { makePrivate, replaceFile } from '../../base/files.ts';
import { toMarkdown } from '../../base/markdown.ts';
import { hasNotifier, statePath } from '../../config/workspace.ts';
import { openAlertBook } from '../../core/alerts/book.ts';
import { budgetIsOn } from '../../core/alerts/budget.ts';
import { alertId } from '../../core/alerts/state.ts';
import { tell } from '../../core/alerts/tell.ts';
import { today } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import { gatherReview, type Review } from './gather.ts';
import { reviewLetter, reviewReport, reviewTitle } from './report.ts';

/** `undelivered` is why the letter did not go. It is tried again with every later alert. */
type Written = Review & { file: string; undelivered: string | null };

/** Not in memory, which agents read and dream-digest copies into the brain. */
export const reviewFile = (store: Store, date: string): string =>
  statePath(store, 'reviews', `weekly-review-${date}.md`);

/** Writes the week's page, and sends a letter that points to it. A rerun renews the page, and sends no second letter. */
export async function weeklyReview(store: Store, { send = true } = {}): Promise<Written> {
  const zone = store.config.timezone;
  const review = await gatherReview(store);
  const file = reviewFile(store, review.date);
  if (store.dryRun) return { ...review, file, undelivered: null };

  makePrivate(file);
  const page = `# ${reviewTitle(review, zone)}\n\n${toMarkdown(reviewReport(review, zone), '##')}\n`;
  replaceFile(file, store.redact(page));
  const letter = reviewLetter(review, file);
  if (!send || !(hasNotifier(store) || letter.carries.length > 0)) return { ...review, file, undelivered: null };
  const { errors } = await tell(store, { kind: 'review', subject: review.date, name: 'weekly review', ...letter });
  return { ...review, file, undelivered: errors[0] ?? null };
}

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
