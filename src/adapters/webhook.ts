// HTTP calls to the operator's own endpoints: a chat webhook, and a heartbeat.
import type { Config } from '../store/config/schema.ts';
import { codeOf, fault, messageOf } from '../store/errors.ts';
import { cutTo } from '../store/text.ts';
import { namedSecrets, type Workspace } from '../store/workspace.ts';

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

/** Chat services refuse a quick fifth or sixth message, and a refusal would have all the parts sent again. */
const MOST_PARTS = 4;

/** How many characters of a text fit in one message of each shape. Discord's leaves room for defusing links. */
function roomFor(shape: Format, text: string): number {
  const ntfy = Buffer.byteLength(text) > text.length ? 1300 : 4096;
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
  // ntfy's limit is 4,096 bytes, and a longer body turns into an attachment.
  ntfy: ({ title, text }) => ({
    headers: { title: title.replace(/[^ -~]/g, '?') },
    body: clip(text, Buffer.byteLength(text) > 4096 ? 1300 : 4096),
  }),
};

/** A configured URL with each $NAME filled in from the env file. */
export function resolveUrl(workspace: Workspace, template: string): URL {
  const filled = template.replace(/\$(?:\{(\w+)\}|([a-z_]\w*))/gi, (_match, braced, bare) => {
    const name: string = braced ?? bare;
    return namedSecrets(workspace, [name])[name] ?? '';
  });
  if (!/^https?:\/\//i.test(filled) || !URL.canParse(filled))
    throw fault(`${template.match(/\$\{?\w+\}?/g)?.join(' and ')} does not make it an http or https URL`);
  return new URL(filled);
}

/** Throws unless the answer is 2xx. The error names only the host, since the rest of such a URL is its password. */
export async function request(target: URL, init: RequestInit, timeoutMs: number): Promise<void> {
  const url = new URL(target);
  const headers = new Headers(init.headers);
  if (url.username || url.password) {
    const login = `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`;
    headers.set('authorization', `Basic ${Buffer.from(login).toString('base64')}`);
    [url.username, url.password] = ['', ''];
  }
  let response: Response;
  try {
    response = await fetch(url, { ...init, headers, redirect: 'manual', signal: AbortSignal.timeout(timeoutMs) });
    await response.body?.cancel();
  } catch (error) {
    const { name, cause } = error as Error;
    const why =
      name === 'TimeoutError'
        ? `gave no answer in ${timeoutMs / 1000} s`
        : `cannot be reached (${codeOf(cause) || messageOf(cause ?? name)})`;
    throw fault(`${url.host} ${why}`);
  }
  if (!response.ok) throw fault(`${url.host} answered ${response.status}`);
}

/** A text that must arrive `whole` goes in several messages if need be. */
export async function postWebhook(
  url: URL,
  { format, chatId }: Notify,
  { whole, ...content }: Content & { whole?: true },
  timeoutMs: number,
): Promise<void> {
  const shape = format ?? KNOWN_HOSTS.find(([host]) => host.test(url.hostname))?.[1] ?? 'json';
  for (const text of whole ? partsOf(content.text, roomFor(shape, content.text)) : [content.text]) {
    await request(url, { method: 'POST', ...SHAPES[shape]({ ...content, text }, chatId) }, timeoutMs);
  }
}
