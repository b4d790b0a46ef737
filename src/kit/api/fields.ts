// The fields that several routes take.
import * as z from 'zod/mini';
import { readTime } from '../../base/clock.ts';
import { usageError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import * as is from '../fields.ts';
import { maybe } from '../fields.ts';
import type { Paging, ResultPage } from './paging.ts';

const USUAL_PAGE = 50;

export const paged = {
  limit: maybe(`the most to list (default: ${USUAL_PAGE})`, is.whole(1, 200)),
  cursor: maybe('the "next" of the page before', is.line(40)),
};

export const paging = ({ limit = USUAL_PAGE, cursor }: Partial<Paging>): Paging => ({ limit, cursor });

/** A page under the key that the command gives its list. */
export const listed = <T>(key: string, { items, next }: ResultPage<T>, json = (item: T): unknown => item): object => ({
  [key]: items.map((item) => json(item)),
  next,
});

export const since = maybe(
  "only those that started at or after this ISO 8601 time or date, by default in the workspace's zone",
  is.line(40),
);

export function sinceTime({ config }: Workspace, given: string | undefined): number | undefined {
  if (given === undefined) return undefined;
  const at = readTime(given, config.timezone);
  if (at !== undefined) return at;
  throw usageError(
    `since must be a time such as 2026-03-02T07:00:00Z, with any + written %2B, not "${oneLine(given)}".`,
  );
}

export const force = maybe('run despite its hours, interval and daily runs; this is recorded', is.flag());

export const version = () => is.line(64);

export const number = () => z.number('a number');
