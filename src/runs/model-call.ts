// The one way that a loop calls a model: kill switch, hold, deadline, record, validate.
import * as z from 'zod/mini';
import { configuredModel, type Model } from '../adapters/configured-model.ts';
import type { ModelReply, ModelRequest } from '../adapters/model.ts';
import { iso, SECOND, steadyMs } from '../store/clock.ts';
import { fault, messageOf, refusal } from '../store/errors.ts';
import { roundUsd } from '../store/format.ts';
import { describePause, pauseOver } from '../store/kill-switch.ts';
import { openRuns } from '../store/ledgers/run-queries.ts';
import { type Charge, runLedger } from '../store/ledgers/runs.ts';
import type { Store } from '../store/store.ts';
import { oneLine } from '../store/text.ts';
import { spendToday } from './budget.ts';
import { newRunId, recordSkip } from './gate.ts';
import { budgetObjection } from './gate-rules.ts';
import { limitsOf } from './limits.ts';
import { DEAREST_MODEL, pricer } from './prices.ts';
import { watchForStop } from './stop.ts';

const DEFAULTS = { maxOutputTokens: 4096, timeoutSeconds: 300 };

/** What the API and Claude Code add to a prompt of their own accord, with room to spare. */
const OVERHEAD_TOKENS = 2000;

export type Question<T> = { job: string; model: string; system: string; prompt: string; schema: z.ZodMiniType<T> };

/** Gives an answer that fits the schema, or throws. Either way the call is on record with what it cost. */
export async function askModel<T>(store: Store, question: Question<T>, signal?: AbortSignal): Promise<T> {
  const { job, system, prompt } = question;
  const model = configuredModel(store, question.model);
  const { $schema: _dialect, ...schema } = z.toJSONSchema(question.schema);
  const request: ModelRequest = {
    model: model.name,
    system,
    prompt: store.redact(prompt),
    schema,
    maxOutputTokens: limitsOf(store, job).maxOutputTokens ?? DEFAULTS.maxOutputTokens,
    timeoutMs: (store.config.model?.timeoutSeconds ?? DEFAULTS.timeoutSeconds) * SECOND,
  };
  const heldUsd = model.billing === 'api' ? worstCase(store, model, request) : undefined;
  const startedAt = iso(store.realNow());
  const about = { job, call: newRunId(store.now()), run: openRuns(store).find((run) => run.job === job)?.run };

  store.transact(() => {
    const pause = pauseOver(store, job);
    if (pause) throw refusal(`${job} did not call the model, because ${describePause(pause)}`);
    const hold = { billing: model.billing, heldUsd };
    const objection = budgetObjection(
      { zone: store.config.timezone, hold, spend: spendToday({ ...store, now: store.realNow }) },
      "the call's worst case",
    );
    if (objection) {
      recordSkip(store, job, objection);
      throw refusal(`${job} did not call the model: ${objection.reason}`);
    }
    store.append(runLedger, { type: 'call.started', ...about, startedAt, model: model.name, ...hold });
  });

  // A watch of its own, so that the call is ended and recorded even when the Run belongs to a wrapper.
  const watch = watchForStop(store, { job, limits: { timeoutSeconds: null, maxOutputTokens: null } });
  const began = steadyMs();
  const reply = await model
    .ask({ ...request, signal: signal ? AbortSignal.any([signal, watch.signal]) : watch.signal })
    .catch((error): ModelReply => ({ failure: messageOf(error) }));
  watch.end();

  const parsed = 'answer' in reply ? question.schema.safeParse(reply.answer) : undefined;
  const [issue] = parsed?.error?.issues ?? [];
  const failure =
    'failure' in reply
      ? reply.failure
      : issue && `its reply does not fit the schema at ${issue.path.join('.') || 'the top'}`;
  const error = failure && oneLine(store.redact(failure)).replace(/\.$/, '');
  store.append(runLedger, {
    type: 'call.finished',
    ...about,
    status: error ? 'error' : 'ok',
    durationMs: Math.round(steadyMs() - began),
    startedAt,
    error,
    ...chargeOf(store, model, reply, heldUsd),
    usage: reply.usage ?? { model: model.name },
  });
  if (!parsed?.success) throw fault(`The call to ${model.name} failed: ${error}. Nothing was written.`);
  return parsed.data;
}

/** No token is shorter than a byte. A model with no price is taken to be as dear as the dearest that has one. */
function worstCase(store: Store, { name, requests }: Model, request: ModelRequest): number {
  const { system, prompt, schema, maxOutputTokens } = request;
  const sent = Buffer.byteLength(system + prompt + JSON.stringify(schema)) + OVERHEAD_TOKENS;
  // Each further request also sends back the replies before it.
  const inputTokens = requests * sent + ((requests * (requests - 1)) / 2) * maxOutputTokens;
  const usage = { inputTokens, outputTokens: requests * maxOutputTokens };
  const price = pricer(store.config.prices);
  return roundUsd(price({ ...usage, model: name }) ?? price({ ...usage, model: DEAREST_MODEL }) ?? 0);
}

function chargeOf(store: Store, { billing }: Model, reply: ModelReply, heldUsd: number | undefined): Charge {
  if (billing === 'none') return { billing };
  const usd = reply.costUsd ?? pricer(store.config.prices)(reply.usage);
  if (usd === undefined)
    return heldUsd === undefined ? { billing, cost: 'unknown' } : { billing, realUsd: heldUsd, cost: 'held' };
  return { billing, [billing === 'api' ? 'realUsd' : 'imputedUsd']: roundUsd(usd), cost: 'reported' };
}
