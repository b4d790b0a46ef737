// A run's calls to a model, as its page lists them in the terminal and the browser alike.

import type { Usage } from '../../adapters/prices/cost.ts';
import { duration, figure } from '../../base/format.ts';
import { groupBy } from '../../base/lists.ts';
import { oneLine } from '../../base/text.ts';
import type { CallRow, Charge, Tokens } from '../../core/calls/ledger.ts';
import { addUp, type CostSum, costOfCall } from '../../core/money/costs.ts';
import { costText } from '../../core/money/wording.ts';

/** Which calls to list: at `most` so many, going back from the last and passing over `skip`. */
export type CallRange = { most: number; skip?: number };

export const USUAL_CALLS = 50;

/** `cached` is the part of the input that was read from the cache. */
type CallTokens = Tokens & { cached: number };

type ListedCall = Charge &
  Pick<CallRow, 'call' | 'startedAt' | 'error' | 'httpStatus' | 'truncated'> & {
    /** Its place in the run, from 1. */
    number: number;
    /** An open call stands at its hold. */
    status: 'ok' | 'error' | 'open';
    model: string | null;
    tokens: CallTokens | null;
    durationMs: number | null;
  };

type ModelUse = CostSum & { model: string | null; tokens: CallTokens };

/** `listed` is oldest first. `byModel` covers all the calls, listed or not. */
export type CallList = { count: number; listed: ListedCall[]; byModel: ModelUse[] };

export function tokensOf(usages: readonly (Usage | undefined)[]): CallTokens {
  const sum = (key: Exclude<keyof Usage, 'model'>): number =>
    usages.reduce((total, usage) => total + (usage?.[key] ?? 0), 0);
  const cached = sum('cacheReadTokens');
  return { input: sum('inputTokens') + cached + sum('cacheWriteTokens'), output: sum('outputTokens'), cached };
}

function listedCall(row: CallRow, number: number): ListedCall {
  const { call, startedAt, status, usage, durationMs, error, httpStatus, truncated } = row;
  const { billing, realUsd, imputedUsd, cost, guessedPrice, uncounted } = row;
  return {
    ...{ number, call, startedAt, status: status ?? 'open', model: usage?.model || null },
    tokens: (usage?.inputTokens ?? usage?.outputTokens) === undefined ? null : tokensOf([usage]),
    durationMs: status ? durationMs : null,
    ...{ billing, realUsd, imputedUsd, cost, guessedPrice, uncounted, error, httpStatus, truncated },
  };
}

export function callList(rows: readonly CallRow[], { most, skip = 0 }: CallRange): CallList {
  const end = Math.max(0, rows.length - skip);
  const start = Math.max(0, end - most);
  return {
    count: rows.length,
    listed: rows.slice(start, end).map((row, i) => listedCall(row, start + i + 1)),
    byModel: [...groupBy(rows, ({ usage }) => usage?.model ?? '')]
      .map(([model, own]) => ({
        model: model || null,
        tokens: tokensOf(own.map(({ usage }) => usage)),
        ...addUp(own.map(costOfCall)),
      }))
      .sort((a, b) => b.realUsd - a.realUsd || b.imputedUsd - a.imputedUsd),
  };
}

type Cells = [model: string, input: string, cached: string, output: string, cost: string];

const cellsOf = (model: string | null, tokens: CallTokens | null, spending: CostSum): Cells => [
  oneLine(model ?? '', 60),
  tokens ? figure(tokens.input) : '',
  tokens?.cached ? figure(tokens.cached) : '',
  tokens ? figure(tokens.output) : '',
  costText(spending),
];

export const modelCells = (use: ModelUse): Cells =>
  cellsOf(use.model, use.tokens.input + use.tokens.output > 0 ? use.tokens : null, use);

export function callCells(call: ListedCall): [...Cells, took: string, note: string] {
  const { status, durationMs, error, httpStatus = 0, truncated } = call;
  const cost = costOfCall({ ...call, job: '', status: status === 'open' ? undefined : status, durationMs: 0 });
  const failure = status === 'error' && (error ?? (httpStatus >= 400 ? `HTTP ${httpStatus}` : 'failed'));
  const note = failure || (status === 'open' ? 'open' : truncated ? 'cut at maxOutputTokens' : '');
  return [
    ...cellsOf(call.model, call.tokens, addUp([cost])),
    durationMs === null ? '' : duration(durationMs),
    oneLine(note, 100),
  ];
}
