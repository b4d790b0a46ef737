// One phase of a run: the model is asked, and uses tools until it answers or meets a limit.
import { configuredModel } from '../adapters/configured-model.ts';
import type { ModelTurn, OurTurn, ToolResult } from '../adapters/model.ts';
import { leftOfHold, mostTokensIn, outputTokensOf, talkToModel, worstCase } from '../runs/model-call.ts';
import { SECOND } from '../store/clock.ts';
import { refusal } from '../store/errors.ts';
import { usd } from '../store/format.ts';
import { pendingMessages } from '../store/ledgers/loop-queries.ts';
import type { Usage } from '../store/ledgers/runs.ts';
import { oneLine, printable } from '../store/text.ts';
import { asData } from './briefing.ts';
import { discipline } from './discipline.ts';
import { type Session, step, transcribe } from './session.ts';
import { PAGE } from './tools/paging.ts';
import { PROPOSE } from './tools/propose.ts';
import { toolsOf, useTool } from './tools/toolbox.ts';

const CALLS_PER_TURN = 8;
const EVENT_CHARS = 4000;

/** A report and its criteria, at their likely largest, for the money that is kept back to grade them. */
const GRADING_TOKENS = 16_000;

/** The share of a run's time that is kept for its report and the grading. */
const CLOSING_SHARE = 0.2;

/** `phasesAfter` each need a turn of their own, which this one must leave. */
export type Ask = { text: string; mayPropose: boolean; phasesAfter: number };

export type Conversation = (ask: Ask) => Promise<string>;

const tokensIn = (usage: Usage | undefined): number | undefined =>
  usage?.inputTokens &&
  usage.inputTokens + (usage.cacheReadTokens ?? 0) + (usage.cacheWriteTokens ?? 0) + (usage.outputTokens ?? 0);

export function converse(session: Session): Conversation {
  const { store, loop, record, turns, used, signal } = session;
  const [system, tools] = [discipline(loop), toolsOf(loop)];
  const specs = tools.map(({ name, description, schema }) => ({
    name,
    description: store.redact(description),
    schema,
  }));
  const model = configuredModel(store, session.model);
  /** The tokens in `turns`, as the last reply counted them. */
  let counted: number | undefined;
  const sizeWith = (next: unknown): number => (counted ?? mostTokensIn(system, specs, turns)) + mostTokensIn(next);

  /** The limit that leaves no room for another round of tools as well as the answers that are still owed. */
  function limitNear(next: unknown, phasesAfter: number): string | undefined {
    const later = sizeWith(next) + PAGE.chars;
    const worst = (tokens: number): number => worstCase(store, loop.name, model, tokens) ?? 0;
    const left = leftOfHold(store, record) ?? Infinity;
    if (used.turns + 1 + phasesAfter >= loop.maxTurns) return `maxTurns, ${loop.maxTurns}`;
    if (used.tokens + (2 + phasesAfter) * later > loop.maxTokens) return `maxTokens, ${loop.maxTokens}`;
    if (left < worst(later) + worst(GRADING_TOKENS)) return `maxRunUsd, ${usd(record.heldUsd ?? 0)}`;
    const seconds = record.limits.timeoutSeconds ?? 0;
    return session.msLeft() < seconds * SECOND * CLOSING_SHARE ? `timeoutSeconds, ${seconds}` : undefined;
  }

  async function exchange(ours: OurTurn): Promise<ModelTurn> {
    signal.throwIfAborted();
    const sentTokens = sizeWith(ours);
    if (used.turns >= loop.maxTurns) throw refusal(`It had not finished at its maxTurns, ${loop.maxTurns}.`);
    if (used.tokens + sentTokens + outputTokensOf(store, loop.name) > loop.maxTokens) {
      throw refusal(`It has used ${used.tokens} tokens, and another turn could pass its maxTokens, ${loop.maxTokens}.`);
    }
    transcribe(session, 'loopkeeper', ours.text);
    const talk = { job: loop.name, model: session.model, system, tools: specs, turns: [...turns, ours], sentTokens };
    const { answer, usage } = await talkToModel(store, talk, signal);
    turns.push(ours, answer);
    counted = tokensIn(usage) || undefined;
    used.turns += 1;
    used.tokens += counted ?? sentTokens + mostTokensIn(answer);
    const said =
      oneLine(store.redact(answer.text), 200) ||
      `asks for ${answer.calls.map(({ name }) => name).join(', ') || 'nothing'}`;
    step(session, 'model', `Turn ${used.turns}: ${said}`);
    transcribe(session, 'model', store.redact(answer.text));
    return answer;
  }

  return async ({ text, mayPropose, phasesAfter }) => {
    let [words, results] = [text, [] as ToolResult[]];
    for (;;) {
      words = [words, ...newEvents(session)].filter(Boolean).join('\n\n');
      const limit = limitNear([words, results], phasesAfter);
      if (limit) {
        step(session, 'platform', `Told to finish, as it is near its ${limit}.`);
        words += `\n\nThis run is near its ${limit}. Use no more tools. Answer now, and say what you did not get to.`;
      }
      const reply = await exchange({ role: 'user', results, text: words });
      if (reply.calls.length === 0) return printable(store.redact(reply.text)).trim();
      if (limit) throw refusal(`It was still calling tools at its ${limit}.`);

      [words, results] = ['', []];
      for (const [i, call] of reply.calls.entries()) {
        const isFull = i >= CALLS_PER_TURN || (i > 0 && call.name !== PROPOSE && limitNear(results, -1) !== undefined);
        const tooEarly = call.name === PROPOSE && !mayPropose && 'Actions are filed in the act phase.';
        results.push(
          await useTool(
            session,
            tools,
            call,
            tooEarly || (isFull ? 'Not run: this turn has no room for more.' : undefined),
          ),
        );
      }
    }
  };
}

/** Triggers that fired since the run began are folded into it. */
function newEvents(session: Session): string[] {
  const { store, loop, shown } = session;
  const events = pendingMessages(store, loop.name).filter(({ kind, id }) => kind === 'event' && !shown.has(id));
  return events.slice(0, 3).map(({ id, ts, content }) => {
    shown.add(id);
    step(session, 'platform', `Took in the event ${id}, which came at ${ts}.`);
    const cut =
      content.length > EVENT_CHARS ? `\n[Cut to fit: this is the start of ${content.length} characters.]` : '';
    return asData(`another event, at ${ts}`, content.slice(0, EVENT_CHARS).toWellFormed() + cut);
  });
}
