// A run as a row of a table, in the terminal and the browser alike.
import { count, duration, usd } from '../store/format.ts';
import type { Charge } from '../store/ledgers/calls.ts';
import type { Launch } from '../store/ledgers/run-queries.ts';
import { oneLine } from '../store/text.ts';

function costText({ realUsd, imputedUsd, cost }: Charge): string {
  if (cost === 'unknown') return 'unknown';
  if (realUsd !== undefined) return cost === 'held' ? `unknown, charged ${usd(realUsd)}` : usd(realUsd);
  return imputedUsd === undefined ? '' : `${usd(imputedUsd)} imputed`;
}

export function runCells(run: Launch): [status: string, took: string, cost: string, note: string] {
  if (run.type === 'run.claimed') return ['claimed', '', costText(run), ''];
  const forced = run.forced && 'forced';
  if (run.type === 'run.started') return ['running', '', run.heldUsd ? `holds ${usd(run.heldUsd)}` : '', forced || ''];
  const { leftovers } = run;
  const left =
    leftovers &&
    `${leftovers.kept ? 'kept' : 'ended'} ${count(leftovers.count, 'leftover')} (${leftovers.names.join(', ')})`;
  const note = [forced, run.error && oneLine(run.error, 100), left].filter(Boolean).join('; ');
  return [run.idle ? 'idle' : run.status, duration(run.durationMs), costText(run) || costText(run.calls ?? {}), note];
}
