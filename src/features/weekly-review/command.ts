import { EXIT } from '../../base/errors.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../../kit/cli/command.ts';
import { present } from '../../kit/cli/output.ts';
import { toTerminal } from '../../kit/cli/terminal.ts';
import { reviewReport, reviewTitle } from './report.ts';
import { weeklyReview } from './review.ts';

export const weeklyReviewCommand: Definition = (command, context) => {
  command
    .name('weekly-review')
    .description('write up the last seven days: scores, spend, changes, trust and the alerts that were held back')
    .option('--no-send', 'tell no notifier, and leave the held alerts held');
  withCommonFlags(command, { writes: true, at: true, example: 'loopkeeper weekly-review --quiet' }).action(async () => {
    const options = command.optsWithGlobals<CommonOptions & { send: boolean }>();
    const store = await open(context, options);
    const review = await weeklyReview(store, options);
    const zone = store.config.timezone;
    const ending = { text: `${options.dryRun ? 'Would write' : 'Wrote'} ${review.file}` };
    present(options, review, () =>
      toTerminal([{ title: reviewTitle(review, zone) }, ...reviewReport(review, zone), ending], context.env),
    );
    if (review.undelivered) process.exitCode = EXIT.fault;
  });
};
