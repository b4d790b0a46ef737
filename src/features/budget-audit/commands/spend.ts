import { Option } from 'commander';
import { reapOrphans } from '../../../core/runs/orphans.ts';
import type { Definition } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';
import { breakdownJson, breakdownOf, GROUPINGS, type Grouping, readSince, USUAL_SINCE } from '../breakdown.ts';
import { spendScreen } from '../spend-screen.ts';

export const spendCommand: Definition = (command) => {
  command
    .description('show where the money went, and what is not counted')
    .option('--since <when>', 'a number of days such as 7d, or an ISO 8601 date or time', USUAL_SINCE)
    .addOption(new Option('--by <what>', 'what each row is').choices(GROUPINGS).default('job'));
  const example = 'loopkeeper spend --since 7d --by model';
  command.withAt().reads<{ since: string; by: Grouping }>(example, (store, options) => {
    const since = readSince(store, options.since);
    reapOrphans(store);
    const breakdown = breakdownOf(store, since);
    present(options, breakdownJson(breakdown, options.by), () => spendScreen(store, breakdown, options.by));
  });
};
