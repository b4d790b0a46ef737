import type { Command } from 'commander';
import { iso, wallMinute } from '../../base/clock.ts';
import { EXIT } from '../../base/errors.ts';
import { count, some } from '../../base/format.ts';
import { oneLine, printable } from '../../base/text.ts';
import { openWorkspaceRegardless, type Workspace } from '../../config/workspace.ts';
import { requireOutsideRun } from '../../core/actions/require-operator.ts';
import { openAlertBook } from '../../core/alerts/book.ts';
import { lookUp } from '../../core/alerts/history.ts';
import { titled } from '../../core/alerts/message.ts';
import { announce } from '../../core/alerts/news.ts';
import { send } from '../../core/alerts/routes.ts';
import { acknowledge, snooze, unsilence } from '../../core/alerts/silence.ts';
import { alertBudget, attentionReport, breakerState } from '../../core/alerts/standing.ts';
import { type Alert, alertJson, dueNotices, openAlerts } from '../../core/alerts/state.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../../kit/cli/command.ts';
import { present } from '../../kit/cli/output.ts';
import { toTerminal } from '../../kit/cli/terminal.ts';

const WHICH = ['<which>', 'an alert\'s id, a job\'s name, or "all"'] as const;
const CLEAR = ['--clear', 'take back its acknowledgement and its snooze'] as const;

function standing({ config, now }: Workspace, { acknowledged, snoozedUntil = 0, told, times, held }: Alert): string {
  if (held) return 'held for the weekly review';
  if (acknowledged) return 'acknowledged until it clears';
  if (snoozedUntil > now()) return `snoozed until ${wallMinute(snoozedUntil, config.timezone)}`;
  return told === 'problem' ? `sent ${count(times, 'time')}` : 'not sent yet';
}

const listed = (alerts: readonly Alert[]): string =>
  some(
    alerts.map(({ name, kind }) => `${name} (${kind})`),
    10,
  ) || 'nothing';

export const alertsCommand: Definition = (parent, context) => {
  parent.name('alerts').description('list, acknowledge, snooze and test alerts');
  const verb = (
    command: Command,
    writes: boolean,
    example: string,
    act: (options: CommonOptions) => Promise<void>,
  ): void => {
    withCommonFlags(command, { writes, at: true, example: `loopkeeper alerts ${example}` }).action(() =>
      act(command.optsWithGlobals()),
    );
  };
  const answering = async (options: CommonOptions) => {
    const workspace = await openWorkspaceRegardless(context, options);
    requireOutsideRun(workspace);
    return { workspace, book: await openAlertBook(workspace) };
  };

  async function clear(which: string, options: CommonOptions): Promise<void> {
    const { workspace, book } = await answering(options);
    const done = unsilence(book, which, workspace.now());
    present(
      options,
      { unsilenced: done.map(({ id }) => id) },
      () => `${options.dryRun ? 'Would unsilence' : 'Unsilenced'} ${listed(done)}.`,
    );
  }

  verb(
    parent.command('list', { isDefault: true }).description('list the open alerts'),
    false,
    'list',
    async (options) => {
      const workspace = await openWorkspaceRegardless(context, { ...options, dryRun: true });
      const { state } = await openAlertBook(workspace);
      const found = openAlerts(state);
      const undelivered = dueNotices(state, workspace.now()).length;
      const { deliveryError = null } = state;
      present(options, { alerts: found.map(alertJson), undelivered, deliveryError }, () => {
        const since = (alert: Alert): string => wallMinute(alert.raisedAt, workspace.config.timezone);
        const items = found.map((alert) => [
          `${alert.id} ${alert.kind} since ${since(alert)}, ${standing(workspace, alert)}`,
          oneLine(alert.message, 600),
        ]);
        const trouble =
          deliveryError && undelivered > 0
            ? [{ text: `${undelivered} could not be delivered: ${deliveryError}.` }]
            : [];
        return toTerminal([items.length > 0 ? { items } : { text: 'No alert is open.' }, ...trouble], context.env);
      });
    },
  );

  const show = parent
    .command('show')
    .description('print an alert or a report in full, open or closed')
    .argument('<which>', "an alert's id, or a job's name");
  verb(show, false, 'show digest', async (options) => {
    const workspace = await openWorkspaceRegardless(context, { ...options, dryRun: true });
    const found = lookUp(workspace, show.args[0] ?? '');
    present(options, { alerts: found }, () =>
      found
        .map(({ id, kind, name, message, raisedAt }) =>
          printable(
            `${id} ${kind} ${name}, ${wallMinute(Date.parse(raisedAt), workspace.config.timezone)}\n${message}`,
          ),
        )
        .join('\n\n'),
    );
  });

  verb(
    parent.command('budget').description("show today's alert budget, its overflow and the circuit breaker"),
    false,
    'budget',
    async (options) => {
      const workspace = await openWorkspaceRegardless(context, { ...options, dryRun: true });
      const [budget, breaker] = [await alertBudget(workspace), await breakerState(workspace)];
      present(options, { budget, breaker }, () => toTerminal(attentionReport(budget, breaker), context.env));
    },
  );

  const ack = parent
    .command('ack')
    .description('stop the reminders of an outage')
    .argument(...WHICH)
    .option(...CLEAR);
  verb(ack, true, 'ack digest', async (options) => {
    if (ack.opts().clear) return clear(ack.args[0] ?? '', options);
    const done = acknowledge((await answering(options)).book, ack.args[0] ?? '');
    present(
      options,
      { acknowledged: done.map(({ id }) => id) },
      () => `${options.dryRun ? 'Would acknowledge' : 'Acknowledged'} ${listed(done)}.`,
    );
  });

  const later = parent
    .command('snooze')
    .description('hear nothing of a problem for a while')
    .argument(...WHICH)
    .argument('[length]', 'such as 30m, 4h or 2d', '4h')
    .option(...CLEAR);
  verb(later, true, 'snooze digest 2d', async (options) => {
    if (later.opts().clear) return clear(later.args[0] ?? '', options);
    const { workspace, book } = await answering(options);
    const { alerts: done, until } = snooze(book, later.processedArgs[0], later.processedArgs[1], workspace.now());
    present(
      options,
      { snoozed: done.map(({ id }) => id), until: iso(until) },
      () =>
        `${options.dryRun ? 'Would snooze' : 'Snoozed'} ${listed(done)} until ${wallMinute(until, workspace.config.timezone)}.`,
    );
  });

  verb(parent.command('test').description('send a test message by every route'), true, 'test', async (options) => {
    const workspace = await openWorkspaceRegardless(context, options);
    const title = titled('a test');
    const message = { title, text: `${title}\nAlerts for ${workspace.home} arrive this way.`, alerts: [] };
    const { through, errors } = options.dryRun ? { through: [], errors: [] } : await send(workspace, message);
    present(options, { through, errors }, () =>
      options.dryRun
        ? `Would send:\n${message.text}`
        : through.length > 0
          ? `Sent through ${through.join(' and ')}.`
          : 'Not sent.',
    );
    for (const error of errors) context.warn(`${error}.`);
    if (errors.length > 0) process.exitCode = EXIT.fault;
  });

  verb(
    parent.command('send').description("send what is due now, without the watchdog's checks"),
    true,
    'send',
    async (options) => {
      const { sent, pending, held, errors } = await announce(await open(context, options));
      present(
        options,
        { sent, pending, held, errors },
        () =>
          `Sent ${count(sent, 'alert')}${pending > 0 ? `; ${pending} still to send` : ''}${held > 0 ? `; ${held} held by the budget` : ''}.`,
      );
      if (errors.length > 0) process.exitCode = EXIT.fault;
    },
  );
};
