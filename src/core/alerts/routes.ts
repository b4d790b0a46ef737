import { postWebhook } from '../../adapters/chat/webhook.ts';
import { resolveUrl } from '../../adapters/endpoint.ts';
import { fault, messageOf } from '../../base/errors.ts';
import { argvOf, callProgram } from '../../base/processes/program.ts';
import { oneLine } from '../../base/text.ts';
import { NOTIFY } from '../../config/keys/alerts.ts';
import type { Command } from '../../config/schema.ts';
import { namedSecrets, type Workspace } from '../../config/workspace.ts';
import type { Message } from './message.ts';
import { deliveryProgress } from './parts.ts';

/** `through` names the routes that took the message. */
export type Sent = { through: string[]; errors: string[] };

export const timeoutMs = ({ config }: Workspace): number =>
  (config.notify?.timeoutSeconds ?? NOTIFY.defaults.timeoutSeconds) * 1000;

/** Sends by every configured route at once. With none it writes to stderr, which cron mails. `onBusy` is a sign of life. */
export async function send(workspace: Workspace, message: Message, onBusy?: () => void): Promise<Sent> {
  const notify = workspace.config.notify ?? {};
  const { command, webhook } = notify;
  if (!command && !webhook) {
    workspace.warn(message.text);
    return { through: ['stderr'], errors: [] };
  }
  const progress = deliveryProgress(workspace, message.text);
  const sent: Sent = { through: [], errors: [] };
  const attempt = async (route: string, deliver: () => Promise<void>): Promise<void> => {
    try {
      await deliver();
      sent.through.push(route);
    } catch (error) {
      sent.errors.push(oneLine(workspace.redact(`${route}: ${messageOf(error)}`), 300));
    }
  };
  await Promise.all([
    command && attempt('notify.command', () => runNotifier(workspace, command, message)),
    webhook &&
      attempt('notify.webhook', () =>
        postWebhook(resolveUrl(workspace, webhook), notify, message, timeoutMs(workspace), { ...progress, onBusy }),
      ),
  ]);
  if (sent.through.length > 0) progress.forget();
  return sent;
}

async function runNotifier(workspace: Workspace, command: Command, { title, text }: Message): Promise<void> {
  const env = {
    ...workspace.env,
    ...namedSecrets(workspace, workspace.config.notify?.secrets),
    LOOPKEEPER_ALERT_TITLE: title,
  };
  const call = { env, cwd: workspace.home, timeoutMs: timeoutMs(workspace), input: `${text}\n` };
  const { failure, stderr } = await callProgram(argvOf(command), call);
  if (failure) throw fault(`it ${failure}${stderr.trim() && `: ${stderr}`}`);
}
