import fs from 'node:fs';
import { type Progress, postWebhook } from '../../adapters/chat/webhook.ts';
import { resolveUrl } from '../../adapters/endpoint.ts';
import { fault, messageOf } from '../../base/errors.ts';
import { ifPossible, readBytes, replaceFile } from '../../base/files.ts';
import { argvOf, callProgram } from '../../base/processes/program.ts';
import { amount, type Fields, fields, oneLine, sha256, tryJson } from '../../base/text.ts';
import { NOTIFY } from '../../config/keys/alerts.ts';
import type { Command } from '../../config/schema.ts';
import { namedSecrets, statePath, type Workspace } from '../../config/workspace.ts';
import type { Message } from './message.ts';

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

/** Letters that are never delivered, as when their route is changed, drop off the end. */
const MOST_LETTERS = 50;

/**
 * How many parts of a long letter a chat service has taken, so that the next try begins after them. Only the holder of
 * the sender's lease may use this. On a full disk, a part may be sent twice.
 */
function deliveryProgress(workspace: Workspace, text: string): Progress & { forget(): void } {
  const file = statePath(workspace, 'alerts.parts');
  const { webhook, format, chatId } = workspace.config.notify ?? {};
  const key = sha256(JSON.stringify([webhook, format, chatId, text]));
  const read = (): Fields => fields(tryJson(String(ifPossible(() => readBytes(file)))));

  function keep(taken: number | undefined): void {
    const others = Object.entries(read()).filter(([each]) => each !== key);
    const all = [...others, ...(taken === undefined ? [] : [[key, taken]])].slice(-MOST_LETTERS);
    ifPossible(() =>
      all.length > 0 ? replaceFile(file, JSON.stringify(Object.fromEntries(all))) : fs.rmSync(file, { force: true }),
    );
  }

  return { taken: amount(read()[key]) ?? 0, onTaken: keep, forget: () => keep(undefined) };
}
