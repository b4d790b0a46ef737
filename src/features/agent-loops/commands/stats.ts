import { count, stateName, usd } from '../../../base/format.ts';
import type { Part } from '../../../base/markdown.ts';
import { shortId } from '../../../core/runs/queries.ts';
import type { Definition } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/output.ts';
import { itemsOf } from '../../../kit/cli/parts.ts';
import { toTerminal } from '../../../kit/cli/terminal.ts';
import { EXECUTIVE } from '../manifest.ts';
import { type Stats, statsOf } from '../stats.ts';

function parts({
  job,
  date,
  runs,
  outcomes,
  actions,
  tokens,
  realUsd,
  imputedUsd,
  remaining,
  questions,
  skip,
}: Stats): Part[] {
  const noun = job === EXECUTIVE ? 'cycle' : 'run';
  const each = Object.entries(outcomes).map(([state, n]) => `${n} ${stateName(state)}`);
  const left = [
    remaining.runs !== null && count(remaining.runs, noun),
    remaining.usd !== null && usd(remaining.usd),
  ].filter(Boolean);
  const facts = [
    `${count(runs, noun)}${runs > 0 ? ` (${each.join(', ')})` : ''}, and ${count(actions, 'action')} filed.`,
    `${usd(realUsd)} real and ${usd(imputedUsd)} imputed, for ${tokens.input} tokens in and ${tokens.output} out.`,
    left.length > 0 && `Left today: ${left.join(' and ')}.`,
    skip ? `It may not start now: ${skip.reason}` : 'It may start now.',
  ];
  const asked = questions.map(({ run, question }) => [question, `loopkeeper answer ${shortId(run)} TEXT`]);
  return [
    { title: `${job} on ${date}`, items: itemsOf(facts) },
    ...(asked.length > 0 ? [{ title: 'Waiting for you', items: asked }] : []),
  ];
}

export const statsCommand: Definition = (command) => {
  command
    .description("today's runs, spend and remaining budget of the executive or a loop")
    .argument('[loop]', 'its name', EXECUTIVE);
  command.withAt().reads('loopkeeper stats', (store, options, loop: string) => {
    const stats = statsOf(store, loop);
    present(options, stats, () => toTerminal(parts(stats), store.env));
  });
};
