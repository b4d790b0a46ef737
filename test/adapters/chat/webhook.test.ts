// Chat services that refuse, as their own docs say that they do.
import { once } from 'node:events';
import http from 'node:http';
import { text as readAll } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { openAlertBook } from '../../../src/core/alerts/book.ts';
import { sendDue, tell } from '../../../src/core/alerts/tell.ts';
import { sandbox } from '../../support/sandbox.ts';

/** `refuse(n)` gives `[status, body, headers]` for the nth request, or nothing to take it. */
async function service(format, refuse) {
  const [taken, urls] = [[], []];
  const server = http.createServer(async (request, response) => {
    const body = await readAll(request);
    const [status = 200, said = '', headers = {}] = refuse(urls.push(request.url)) ?? [];
    if (status === 200) taken.push(body);
    response.writeHead(status, headers).end(typeof said === 'string' ? said : JSON.stringify(said));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const webhook = `http://127.0.0.1:${server.address().port}/hook/private-token?thread_id=7`;
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify({ notify: { webhook, format, chatId: '1' } }) });
  const store = await box.store();
  const send = (message = 'Hello.') => tell(store, { kind: 'notice', subject: 's', name: 'n', message });
  return { taken, urls, box, send, again: async () => sendDue(store, await openAlertBook(store)) };
}

const LINES = Array.from({ length: 900 }, (_, i) => `line ${i} of it`);

test.each([
  ['seconds', [429, '', { 'retry-after': '0.05' }]],
  ['a date', [503, '', { 'retry-after': new Date(0).toUTCString() }]],
  ["Telegram's body", [429, { parameters: { retry_after: 0.05 } }]],
])('a short wait in %s is honoured', async (_name, refusal) => {
  const { send, taken } = await service('telegram', (n) => (n === 1 ? refusal : undefined));
  expect([(await send()).sent, taken.length]).toEqual([1, 1]);
});

test.each([
  ['60', 1],
  ['0', 3],
])('a wait of %s s, again and again, is left to the next try after %i requests', async (seconds, requests) => {
  const { send, urls } = await service('slack', () => [429, '', { 'retry-after': seconds }]);
  expect([(await send()).pending, urls.length]).toEqual([1, requests]);
});

test('a letter that is refused half way goes on from there, and Discord is asked to confirm each part', async () => {
  const { send, again, taken, urls, box } = await service('discord', (n) => (n === 4 ? [500] : undefined));
  expect([(await send(LINES.join('\n'))).pending, taken.length]).toEqual([1, 3]);
  expect((await again()).sent).toBe(1);
  expect(taken.flatMap((body) => JSON.parse(body).content.split('\n')).slice(1)).toEqual(LINES);
  expect([new Set(urls), box.exists('state/alerts.parts')]).toEqual([
    new Set(['/hook/private-token?thread_id=7&wait=true']),
    false,
  ]);
});

test.each(['x', 'é', '字', '😀'])(
  'ntfy gets all of a letter of %s, in under 4,096 bytes at a time',
  async (character) => {
    const { send, taken } = await service('ntfy', () => {});
    await send(`${character.repeat(16)}\n`.repeat(300));
    expect(Math.max(...taken.map((body) => Buffer.byteLength(body)))).toBeLessThan(4096);
    expect(taken.join('\n').split(character.repeat(16))).toHaveLength(301);
  },
);

test.each([
  [{ ok: false, description: 'Bad Request: chat not found' }, '400: Bad Request: chat not found'],
  [{ message: 'Unknown Webhook', code: 10015 }, '400: Unknown Webhook'],
  ['channel_is_archived', '400: channel_is_archived'],
  ['Cannot POST /hook/private-token', '400: Cannot POST …'],
  ['<html><body>Bad request</body></html>', '400'],
])("a refusal has the service's own reason, and none of the URL: %j", async (body, ending) => {
  const { send } = await service('slack', () => [400, body]);
  expect((await send()).errors).toEqual([expect.stringMatching(new RegExp(`answered ${ending}$`))]);
});
