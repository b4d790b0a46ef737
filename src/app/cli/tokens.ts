import { Option } from 'commander';
import { wallMinute } from '../../base/clock.ts';
import { usageError } from '../../base/errors.ts';
import { type Definition, open, present } from '../../kit/cli/command.ts';
import { tableOr, toTerminal } from '../../kit/cli/terminal.ts';

const ALLOWS = { read: 'read', events: 'send events', all: 'do all that you can' };

type Terms = { scope: keyof typeof ALLOWS; loop?: string };

const allows = ({ scope, loop }: Terms): string => `${ALLOWS[scope]}${loop ? ` to ${loop}` : ''}`;

const tokens = () => import('../http/tokens.ts');

export const tokensCommand: Definition = (parent, context) => {
  parent.description('add, list and revoke the tokens with which programs call the API');

  const list = parent.verb('list', 'list them by name', { isDefault: true });
  list.reads('loopkeeper tokens list', async (store, options) => {
    const found = (await tokens()).listTokens(store);
    const added = (at: string): string => wallMinute(Date.parse(at), store.config.timezone);
    const rows = found.map((token) => [token.name, added(token.createdAt), allows(token)]);
    const none = 'There are no tokens. "loopkeeper tokens add NAME" makes one.';
    present(options, { tokens: found }, () => toTerminal([tableOr(['Token', 'Added', 'May'], rows, none)], store.env));
  });

  const add = parent
    .verb('add', 'make one and print it, this once')
    .argument('<name>', 'who it is for')
    .addOption(new Option('--scope <scope>', 'what it may do').choices(Object.keys(ALLOWS)).default('read'))
    .addOption(new Option('--loop <name>', 'it may only send events, to this loop').implies({ scope: 'events' }))
    .withAt();
  add.withDryRun().runs<Terms>('loopkeeper tokens add ci --loop log-triage', async (options, name: string) => {
    const { scope, loop } = options;
    if (loop !== undefined && scope !== 'events') throw usageError('--loop goes only with --scope events.');
    const made = (await tokens()).addToken(await open(context, options), name, { scope, loop });
    // Under --quiet too: a token that nobody saw would be of no use.
    present({ json: options.json }, made, () => made.token ?? `Would add ${name}, which may ${allows(made)}.`);
    if (made.token && !options.json && !options.quiet)
      context.warn(`${name} may ${allows(made)}. Only a hash is kept, so copy it now, to where no job can read it.`);
  });

  const revoke = parent.verb('revoke', 'end one at once').argument('<name>');
  revoke.writes('loopkeeper tokens revoke ci', async (store, options, name: string) => {
    const revoked = (await tokens()).revokeToken(store, name);
    present(options, revoked, `${options.dryRun ? 'Would revoke' : 'Revoked'} ${name}.`);
  });
};
