import type { Pricer } from '../../adapters/prices/cost.ts';
import { readTime } from '../../base/clock.ts';
import { type Result, usageError } from '../../base/errors.ts';
import { readText } from '../../base/files.ts';
import { fields, jsonLines, oneLine, scalarText } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import type { Cost } from '../../core/money/costs.ts';
import { readReport } from '../../core/money/usage.ts';

/** As a count of seconds this is the year 5138, so a larger number is milliseconds. */
const LARGEST_EPOCH_SECONDS = 1e11;

/** Reads a JSON Lines log of model calls that were made outside any job. Lines that cannot be read are reported. */
export function readCallLog(workspace: Workspace, file: string, price: Pricer): Cost[] {
  const text = readText(file);
  if (text === undefined) throw usageError(`The call log ${file} does not exist.`);
  const rows = jsonLines(text).map(({ line, value }) => ({ line, ...costOfCall(workspace, value, price) }));
  const [first, ...more] = rows.filter(({ problem }) => problem);
  if (first) {
    workspace.warn(
      `${file}:${first.line}: ${first.problem}. It is not counted${more.length ? `, nor are ${more.length} more` : ''}.`,
    );
  }
  return rows.flatMap(({ value }) => value ?? []);
}

function costOfCall({ config }: Workspace, row: unknown, price: Pricer): Result<Cost> {
  const { value: call, problem } = readReport(row);
  if (!call) return { problem };
  const value = fields(row);
  const ts = value.ts ?? value.timestamp;
  const at =
    typeof ts === 'number'
      ? ts * (ts < LARGEST_EPOCH_SECONDS ? 1000 : 1)
      : readTime(scalarText(ts) ?? '', config.timezone);
  if (at === undefined)
    return { problem: `ts must be an ISO 8601 time, not ${oneLine(JSON.stringify(ts) ?? 'missing', 40)}` };

  const job = `(${oneLine(scalarText(value.source ?? value.job) || 'outside any job', 60)})`;
  const [usage] = call.usage;
  const base = {
    at,
    key: job,
    job,
    model: usage?.model ? oneLine(usage.model, 100) : null,
    basis: 'reported',
  } as const;
  const usd = call.costUsd ?? price(usage);
  if (usd === undefined) return { value: { ...base, basis: 'unknown', isUncounted: true } };
  if (value.billing === 'subscription') return { value: { ...base, imputedUsd: usd } };
  return { value: call.costUsd === undefined ? { ...base, estimatedUsd: usd } : { ...base, realUsd: usd } };
}
