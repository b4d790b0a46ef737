import { makePrivate, replaceFile } from '../../base/files.ts';
import { toMarkdown } from '../../base/markdown.ts';
import { hasNotifier, statePath } from '../../config/workspace.ts';
import { tell } from '../../core/alerts/tell.ts';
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
