import { EXIT } from '../../base/errors.ts';
import type { Definition } from '../../kit/cli/command.ts';
import { present } from '../../kit/cli/command.ts';
import { toTerminal } from '../../kit/cli/terminal.ts';
import { reviewReport, reviewTitle } from './report.ts';
import { weeklyReview } from './review.ts';

export const weeklyReviewCommand: Definition = (command) => {
  command
    .description('write up the last seven days: scores, spend, changes, trust and the alerts that were held back')
    .option('--no-send', 'tell no notifier, and leave the held alerts held');
  command.withAt().writes<{ send: boolean }>('loopkeeper weekly-review --quiet', async (store, options) => {
    const review = await weeklyReview(store, options);
    const zone = store.config.timezone;
    const ending = { text: `${options.dryRun ? 'Would write' : 'Wrote'} ${review.file}` };
    present(options, review, () =>
      toTerminal([{ title: reviewTitle(review, zone) }, ...reviewReport(review, zone), ending], store.env),
    );
    if (review.undelivered) process.exitCode = EXIT.fault;
  });
};
