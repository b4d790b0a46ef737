// A request that may cost money and that the meter cannot price. It passes, and is on record as not counted.
import type { IncomingMessage } from 'node:http';
import { steadyMs } from '../../base/clock.ts';
import { oneLine } from '../../base/text.ts';
import { chargeOf } from '../calls/calls.ts';
import { settingsOf } from '../jobs/limits.ts';
import type { Books } from './books.ts';
import { answerError, type Exchange, forward, relay, type Target } from './exchange.ts';
import { billingOf } from './pricing.ts';

/** Runs `pass`, which gives the provider's HTTP status, or else gives the reason for which it may not. */
export async function recordUncounted(
  books: Books,
  { url, request }: Pick<Target, 'url'> & { request: IncomingMessage },
  pass: () => Promise<number | undefined>,
): Promise<string | undefined> {
  const method = request.headers.upgrade === 'websocket' ? 'WebSocket' : request.method;
  const what = oneLine(`${method} ${url.pathname}`, 100);
  const { value: held, problem } = await books
    .store()
    .then((store) => books.hold({ model: what, billing: billingOf(settingsOf(store, books.run.job).billing, request) }))
    .catch(books.unrecorded);
  if (!held) return problem;

  const [{ billing }, began] = [held.call, steadyMs()];
  const uncounted = `the meter cannot price ${what}. Have the job write its model and costUsd to $LOOPKEEPER_USAGE_FILE.`;
  let httpStatus: number | undefined;
  try {
    httpStatus = await pass();
  } finally {
    const isRefused = httpStatus !== undefined && httpStatus >= 400;
    await books.settle(held.call, {
      status: httpStatus === undefined || isRefused ? 'error' : 'ok',
      durationMs: steadyMs() - began,
      ...(isRefused
        ? chargeOf(billing, 0)
        : { billing, cost: 'unknown', uncounted: billing === 'api' ? uncounted : undefined }),
      usage: { model: what },
    });
  }
  return undefined;
}

export async function passUncounted(books: Books, exchange: Exchange, body: IncomingMessage | Buffer): Promise<void> {
  const refusal = await recordUncounted(books, exchange, async () => {
    const reply = await forward(exchange, body).reply;
    await relay(exchange, reply);
    return reply.statusCode;
  });
  if (refusal) answerError(exchange.response, undefined, 400, `${books.run.job}: ${refusal}`);
}
