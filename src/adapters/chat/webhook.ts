// A message to a chat webhook, in the shape and size that its service takes.

import { cutTo } from '../../base/text.ts';
import type { Config } from '../../config/schema.ts';
import { request } from '../endpoint.ts';

type Notify = NonNullable<Config['notify']>;
type Format = NonNullable<Notify['format']>;
type Content = { title: string; text: string };

const KNOWN_HOSTS: [RegExp, Format][] = [
  [/^hooks\.slack\.com$/, 'slack'],
  [/(^|\.)discord(app)?\.com$/, 'discord'],
  [/^api\.telegram\.org$/, 'telegram'],
  [/^ntfy\./, 'ntfy'],
];

const clip = (text: string, most: number): string =>
  text.length <= most ? text : `${cutTo(text, most - 30)}… (more: loopkeeper alerts)`;

/** Enough for the longest letter at Discord. */
const MOST_PARTS = 10;

/** At 4,096 bytes ntfy makes an attachment of a message, or refuses it. */
const NTFY_BYTES = 4000;

/** How many characters of a text fit in one message of each shape. Discord's leaves room for defusing links. */
function roomFor(shape: Format, text: string): number {
  const isShort = Buffer.byteLength(text) <= NTFY_BYTES;
  const ntfy = isShort || Buffer.byteLength(text) === text.length ? NTFY_BYTES : Math.floor(NTFY_BYTES / 3);
  return { json: Infinity, slack: 3900, discord: 1900, telegram: 4096, ntfy }[shape];
}

/** Breaks at a line's end or else a space, so that no word is cut. The last part is whatever is left. */
function partsOf(text: string, room: number, most = MOST_PARTS): string[] {
  if (text.length <= room || most === 1) return [text];
  const gap = ['\n', ' '].map((mark) => text.lastIndexOf(mark, room)).find((at) => at > room / 2);
  const first = gap === undefined ? cutTo(text, room) : text.slice(0, gap);
  return [first, ...partsOf(text.slice(gap === undefined ? first.length : gap + 1), room, most - 1)];
}

const json = (body: object): RequestInit => ({
  headers: { 'content-type': 'application/json' },
  body: JSON.stringify(body),
});

/** The text holds job output, so each shape keeps it from mentioning people or posing as a link, and within its size. */
const SHAPES: Record<Format, (content: Content, chatId?: string) => RequestInit> = {
  json: (content) => json(content),
  slack: ({ text }) =>
    json({
      text: clip(text, 3900).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;'),
      mrkdwn: false,
    }),
  discord: ({ text }) => json({ content: clip(text.replaceAll('](', '] ('), 2000), allowed_mentions: { parse: [] } }),
  telegram: ({ text }, chatId) => json({ chat_id: chatId, text: clip(text, 4096) }),
  ntfy: ({ title, text }) => ({
    headers: { title: title.replace(/[^ -~]/g, '?') },
    body: clip(text, roomFor('ntfy', text)),
  }),
};

/** How many of a text's parts were `taken` by earlier tries. `onTaken` is told of each further one, and `onBusy` that it goes on. */
export type Progress = { taken: number; onTaken(count: number): void; onBusy?(): void };

/** A text that must arrive `whole` goes in several messages if need be. */
export async function postWebhook(
  url: URL,
  { format, chatId }: Notify,
  { whole, ...content }: Content & { whole?: true },
  timeoutMs: number,
  progress?: Progress,
): Promise<void> {
  const shape = format ?? KNOWN_HOSTS.find(([host]) => host.test(url.hostname))?.[1] ?? 'json';
  const target = new URL(url);
  // Without this, Discord says yes to a message that it then loses.
  if (shape === 'discord') target.searchParams.set('wait', 'true');
  const parts = whole ? partsOf(content.text, roomFor(shape, content.text)) : [content.text];
  for (const [i, text] of parts.entries()) {
    if (i < (progress?.taken ?? 0)) continue;
    progress?.onBusy?.();
    const init = { method: 'POST', ...SHAPES[shape]({ ...content, text }, chatId) };
    await request(target, init, timeoutMs, progress?.onBusy);
    if (i < parts.length - 1) progress?.onTaken(i + 1);
  }
}
