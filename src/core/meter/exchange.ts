// The pipe: a job's request goes to the provider, and the reply comes back as it arrives.
import type { ClientRequest, IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Api } from '../../adapters/providers/api.ts';
import { messages } from '../../adapters/providers/messages.ts';
import type { Upstream } from './upstream.ts';

/** `prefix` is the path that stands for the upstream at the meter. */
export type Target = { upstream: Upstream; url: URL; prefix: string };

/** `signal` aborts shortly after the job has hung up. */
export type Exchange = Target & { request: IncomingMessage; response: ServerResponse; signal: AbortSignal };

/** Sees a reply's bytes. With `rewrites`, it and not the pipe gives the job the body. */
export type Tap = { rewrites: boolean; write(chunk: Buffer): Promise<void>; end(): Promise<void> };

/** These are about one connection, and not about the message. */
const HOP_BY_HOP =
  /^(?:connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings|host|expect)$/i;
const OF_THE_BYTES = /^content-(?:length|encoding)$/i;

function headersOf({ rawHeaders }: IncomingMessage, without?: RegExp): Record<string, string[]> {
  const headers = new Map<string, [string, string[]]>();
  for (let i = 0; i < rawHeaders.length; i += 2) {
    const [name = '', value = ''] = [rawHeaders[i], rawHeaders[i + 1]];
    if (HOP_BY_HOP.test(name) || without?.test(name)) continue;
    const [spelt, values] = headers.get(name.toLowerCase()) ?? [name, []];
    headers.set(name.toLowerCase(), [spelt, [...values, value]]);
  }
  return Object.fromEntries(headers.values());
}

/** `wasSent` says whether the provider may have the whole request. */
type Forwarded = { reply: Promise<IncomingMessage>; wasSent(): boolean };

/** `body` is the request itself, its bytes as they came, or the text that they were edited to. */
export function forward(exchange: Exchange, body: IncomingMessage | Buffer | string): Forwarded {
  const { request, upstream, url, signal } = exchange;
  const isWhole = typeof body === 'string' || Buffer.isBuffer(body);
  const headers = headersOf(request, typeof body === 'string' ? OF_THE_BYTES : undefined);
  let sent: ClientRequest | undefined;
  let wasSent = false;
  const reply = upstream.request(url, { method: request.method, headers, signal }).then((outgoing) => {
    sent = outgoing.once('finish', () => {
      wasSent = !sent?.destroyed;
    });
    if (isWhole) outgoing.end(body);
    else body.pipe(outgoing);
    return new Promise<IncomingMessage>((resolve, reject) => outgoing.on('error', reject).once('response', resolve));
  });
  return { reply, wasSent: () => wasSent };
}

/** Waits while the job is slow to read, and not at all once it has gone. */
export function deliver(response: ServerResponse, chunk: Buffer | string): Promise<void> | undefined {
  if (response.destroyed || response.write(chunk)) return undefined;
  return new Promise((resolve) => {
    const resume = (): void => {
      response.off('drain', resume).off('close', resume);
      resolve();
    };
    response.on('drain', resume).on('close', resume);
  });
}

/** Where a reply sends the job next, if anywhere. */
export function redirectOf({ url }: Target, { headers: { location } }: IncomingMessage): URL | undefined {
  return location && URL.canParse(location, url.href) ? new URL(location, url) : undefined;
}

/** Gives the job a reply, and says whether the provider finished it. One that broke off breaks off for the job too. */
export async function relay(
  exchange: Exchange,
  reply: IncomingMessage,
  tap?: Tap,
  read: Buffer[] = [],
): Promise<boolean> {
  const { response, url, prefix } = exchange;
  const next = redirectOf(exchange, reply);
  const staysHere = next?.origin === url.origin;
  const headers = headersOf(reply, tap?.rewrites ? OF_THE_BYTES : staysHere ? /^location$/i : undefined);
  if (next && staysHere) headers.location = [prefix + next.pathname + next.search];
  response.sendDate = false;
  response.writeHead(reply.statusCode ?? 502, reply.statusMessage, headers);
  // They would otherwise wait for the first of the body, and go with it in one packet.
  if (reply.readableLength === 0) response.flushHeaders();
  try {
    for (const chunk of read) await deliver(response, chunk);
    for await (const chunk of reply.readableEnded ? [] : reply) {
      if (!tap?.rewrites) await deliver(response, chunk);
      await tap?.write(chunk);
    }
    if (tap?.rewrites) await tap.end();
    response.end();
    if (!tap?.rewrites) await tap?.end();
    return true;
  } catch {
    await tap?.end();
    response.socket?.destroySoon();
    return false;
  }
}

/** Answers in the API's own shape, so that the job shows the message. SDKs do not retry a 400. */
export function answerError(response: ServerResponse, api: Api | undefined, status: number, message: string): void {
  if (response.headersSent) return void response.destroy();
  const body = JSON.stringify((api ?? messages).errorBody(`loopkeeper: ${message}`, status));
  const retry = status < 500 ? { 'x-should-retry': 'false' } : {};
  response.writeHead(status, { 'content-type': 'application/json', ...retry }).end(body);
}

/** Joins the job to a provider's WebSocket, and gives the status with which that answered. */
export async function tunnel(
  { upstream, url }: Target,
  request: IncomingMessage,
  socket: Socket,
  head: Buffer,
): Promise<number> {
  const headers = { ...headersOf(request), connection: 'Upgrade', upgrade: 'websocket' };
  const outgoing = await upstream.request(url, { headers });
  socket.once('close', () => outgoing.destroy());
  return new Promise((resolve, reject) => {
    const begin = (reply: IncomingMessage, more: string): void => {
      const lines = Object.entries(headersOf(reply)).flatMap(([name, values]) =>
        values.map((value) => `${name}: ${value}\r\n`),
      );
      socket.write(`HTTP/1.1 ${reply.statusCode} ${reply.statusMessage}\r\n${lines.join('')}${more}\r\n\r\n`, 'latin1');
      resolve(reply.statusCode ?? 502);
    };
    outgoing.on('upgrade', (reply, far, first) => {
      begin(reply, 'connection: Upgrade\r\nupgrade: websocket');
      far.setTimeout(0).on('error', () => socket.destroy());
      socket.once('close', () => far.destroy()).write(first);
      far.write(head);
      far.pipe(socket).pipe(far);
    });
    outgoing.on('response', (reply) => {
      begin(reply, 'connection: close');
      reply.on('error', () => socket.destroy()).pipe(socket);
    });
    outgoing.on('error', reject).end();
  });
}
