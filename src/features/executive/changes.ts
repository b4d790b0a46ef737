// What has changed among a cycle's sources while it waited for an answer.

import { sha256 } from '../../base/text.ts';
import type { BriefingSection } from '../agent-loops/engine/briefing.ts';
import { data, order } from '../agent-loops/engine/context.ts';

/** A digest of each source that says anything, by its title. */
export const digestsOf = (sources: readonly BriefingSection[]): Record<string, string> =>
  Object.fromEntries(sources.flatMap(({ title, text }) => (text.trim() ? [[title, sha256(text)]] : [])));

/** With no digests from `before`, every source counts as changed. */
export function changesSince(
  before: Record<string, string> = {},
  sources: readonly BriefingSection[],
): BriefingSection[] {
  const now = digestsOf(sources);
  const changed = sources.filter(({ title }) => title in now && now[title] !== before[title]);
  const gone = Object.keys(before).filter((title) => !(title in now));
  if (changed.length + gone.length === 0) return [];
  return [
    order('What has changed', 'The data that follows replaces what you were given under the same names.'),
    ...changed,
    data('names whose data is now empty or gone, and no longer holds', gone.join('\n')),
  ];
}
