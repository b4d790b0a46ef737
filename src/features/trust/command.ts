import { InvalidArgumentError } from 'commander';
import { wallMinute } from '../../base/clock.ts';
import { count } from '../../base/format.ts';
import type { Part } from '../../base/markdown.ts';
import { type Definition, present, wholeNumber } from '../../kit/cli/command.ts';
import { tableOr, toTerminal } from '../../kit/cli/terminal.ts';
import { trustScoreText } from './rules.ts';
import { setTrust, type TrustScore, trustHistory, trustScores } from './scores.ts';

const NONE = 'No domain of trust is configured, so the policy alone decides. To add one, set trust.domains.NAME.kinds.';

function decimal(text: string): number {
  if (!/^(\d+\.?\d*|\.\d+)$/.test(text)) throw new InvalidArgumentError('It must be a number such as 0.3.');
  return Number(text);
}

function scoresPart(scores: readonly TrustScore[]): Part {
  const rows = scores.map(({ domain, score, ceiling, level, next, kinds }) => [
    domain,
    trustScoreText(score),
    trustScoreText(ceiling),
    level,
    next && level !== 'block' ? `${next.level} after ${count(next.kept, 'kept action')}` : '',
    kinds.join(', '),
  ]);
  return { table: { header: ['Domain', 'Trust>', 'Ceiling>', 'Firebreak', 'Next', 'Kinds'], rows } };
}

export const trustCommand: Definition = (parent) => {
  parent.description('show or set how far each domain of action is trusted');

  const list = parent.verb('list', "show each domain's score and firebreak", { isDefault: true });
  list.withAt().reads('loopkeeper trust', (store, options) => {
    const domains = trustScores(store);
    present(options, { domains }, () => (domains.length > 0 ? toTerminal([scoresPart(domains)], store.env) : NONE));
  });

  const history = parent
    .verb('history', "list what has moved a domain's score")
    .argument('<domain>')
    .option('-n, --limit <count>', 'how many changes to list', wholeNumber, 20);
  history.withAt().reads<{ limit: number }>('loopkeeper trust history ops', (store, options, name: string) => {
    const told = trustHistory(store, name, options.limit);
    const rows = told.changes.map(({ ts, from, to, cause, action = '', why }) => [
      wallMinute(Date.parse(ts), store.config.timezone),
      `${trustScoreText(from)} → ${trustScoreText(to)}`,
      cause.replace('_', ' '),
      `${action} ${why}`,
    ]);
    const changes = tableOr(['When', 'Trust', 'Cause', 'What'], rows, 'Nothing has moved it yet.');
    present(options, told, () => toTerminal([scoresPart([told]), changes], store.env));
  });

  const set = parent
    .verb('set', "set a domain's score")
    .argument('<domain>')
    .argument('<score>', "from 0 to the domain's ceiling", decimal)
    .option('--reason <text>', 'why, for the record');
  const setExample = 'loopkeeper trust set ops 0.3';
  set.withAt().writes<{ reason?: string }>(setExample, (store, options, name: string, score: number) => {
    const after = setTrust(store, name, score, options.reason);
    const trial = options.dryRun ? [{ text: '(This was a dry run, so nothing was changed.)' }] : [];
    present(options, after, () => toTerminal([scoresPart([after]), ...trial], store.env));
  });
};
