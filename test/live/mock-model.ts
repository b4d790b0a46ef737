import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

export type MockModel = {
  url: string;
  /** Hold every later reply for this long before its first byte; 0 answers at once again. */
  delayReplies(ms: number): void;
  close(): Promise<void>;
};

const replyEvents = [
  {
    type: 'message_start',
    message: {
      id: 'msg_mock',
      type: 'message',
      role: 'assistant',
      model: 'mock',
      content: [],
      stop_reason: null,
      usage: { input_tokens: 100, output_tokens: 1 },
    },
  },
  { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
  { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'The work is done.' } },
  { type: 'content_block_stop', index: 0 },
  { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 5 } },
  { type: 'message_stop' },
];

// Answer POST /v1/messages on a free loopback port with one short streamed reply.
export async function startMockModel(): Promise<MockModel> {
  let delayMs = 0;
  const server = createServer((request, response) => {
    request.resume();
    if (request.method !== 'POST' || request.url?.split('?')[0] !== '/v1/messages') {
      response.writeHead(404).end();
      return;
    }
    const timer = setTimeout(streamReply, delayMs, response);
    // A caller that timed out hangs up, and its timer must not keep the test alive.
    response.on('close', () => clearTimeout(timer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    delayReplies(ms) {
      delayMs = ms;
    },
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

function streamReply(response: ServerResponse): void {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of replyEvents) response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  response.end();
}
