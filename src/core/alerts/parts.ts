// How many parts of a long letter a chat service has taken, so that the next try begins after them.
import fs from 'node:fs';
import type { Progress } from '../../adapters/chat/webhook.ts';
import { ifPossible, readBytes, replaceFile } from '../../base/files.ts';
import { amount, type Fields, fields, sha256, tryJson } from '../../base/text.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';

/** Letters that are never delivered, as when their route is changed, drop off the end. */
const MOST_LETTERS = 50;

/** Only the holder of the sender's lease may use this. On a full disk, a part may be sent twice. */
export function deliveryProgress(workspace: Workspace, text: string): Progress & { forget(): void } {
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
