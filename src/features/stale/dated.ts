// Sections that say when they were last true.
import { dayNumber, isDate } from '../../base/clock.ts';
import { withoutCode } from '../../base/markdown-parser.ts';
import type { StaleLine } from './finding.ts';
import type { Loaded } from './load.ts';

const ANYWHERE = /(?:\(|\blast )[*_]*refreshed(?: on)?[:*_\s]+([^)]{1,30})/i;

/** In running text these tell of history. Only a heading makes them a claim about the present. */
const IN_A_HEADING = /\((?:as of|last (?:updated|verified|reviewed))(?: on)?[:\s]+(\d{4}[-/.]\d\d?[-/.]\d[^)]*)/i;

function complaint(given: string, today: string, mostDays: number): string | undefined {
  // "(refreshed nightly)" and "(refreshed YYYY-MM-DD)" give no date.
  if (!/\d{4}|\d[-/.]\d+[-/.]\d/.test(given)) return undefined;
  const [, ...parts] = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)/.exec(given) ?? [];
  const date = parts.map((part) => part.padStart(2, '0')).join('-');
  if (!isDate(date)) return `"${given.trim()}" is not a date that can be checked. Write it as 2026-03-02.`;
  const age = dayNumber(today) - dayNumber(date);
  // Tomorrow is today in some other time zone.
  if (age < -1) return `This is dated ${date}, which is in the future. Correct the date.`;
  return age > mostDays
    ? `This was last refreshed on ${date}, over ${mostDays} days ago. Check it, and change the date.`
    : undefined;
}

export function datedHeaders({ file, prose }: Loaded, today: string, mostDays: number): StaleLine[] {
  return prose.flatMap(({ line, text, isHeading }) => {
    const plain = withoutCode(text);
    const given = (ANYWHERE.exec(plain) ?? (isHeading ? IN_A_HEADING.exec(plain) : null))?.[1];
    const message = given && complaint(given, today, mostDays);
    return message ? [{ class: 'dated_headers', file, line, message }] : [];
  });
}
