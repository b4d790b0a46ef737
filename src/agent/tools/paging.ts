// Every tool gives its results a page at a time, and says so when there are more.
import { count } from '../../store/format.ts';
import { type Session, safeText } from '../session.ts';
import type { Output } from './tool.ts';

export const PAGE = { items: 200, chars: 12_000, itemChars: 1000 };

type Paging = {
  /** What is paged through. The pages of one thing add up. */
  of: string;
  noun: string;
  plural?: string;
  offset: number | undefined;
  /** Asked after the last item: what the source left out, if anything. The total is then only a least number. */
  gaps?: () => string | undefined;
  /** The same for what was left out as a matter of course. */
  remark?: () => string | undefined;
};

/** Counts all the items, and holds no more than a page of them. */
async function window(items: Iterable<string> | AsyncIterable<string>, offset: number) {
  let [kept, total] = [[] as string[], 0];
  const tail = Math.min(-offset, PAGE.items);
  for await (const item of items) {
    if (offset < 0 || (total >= offset && kept.length < PAGE.items)) kept.push(item);
    if (offset < 0 && kept.length >= 2 * tail) kept = kept.slice(-tail);
    total += 1;
  }
  return { kept: offset < 0 ? kept.slice(-tail) : kept, total };
}

export async function page(
  { store }: Session,
  items: Iterable<string> | AsyncIterable<string>,
  { of, noun, plural = `${noun}s`, gaps, remark, ...paging }: Paging,
): Promise<Output> {
  const offset = Math.trunc(paging.offset ?? 0);
  const { kept, total } = await window(items, offset);
  const shown: string[] = [];
  let room = PAGE.chars;
  for (const item of offset < 0 ? kept.toReversed() : kept) {
    // Redacted before it is cut, or half a secret would pass.
    const clean = safeText(store, item);
    const text = clean.length > PAGE.itemChars ? `${clean.slice(0, PAGE.itemChars).toWellFormed()} [line cut]` : clean;
    room -= text.length + 1;
    if (room < 0) break;
    shown.push(text);
  }
  const from = offset < 0 ? total - shown.length : Math.min(offset, total);
  const to = from + shown.length;
  const missed = gaps?.();
  const all = `${missed ? 'at least ' : ''}${count(total, noun, plural)}`;
  const next = to < total ? ` The next page is at offset ${to}.` : '';
  const capped = shown.length < total && `CAPPED: these are ${shown.length} of ${all}, and not the whole.${next}`;
  return {
    heading: shown.length < total && to > from ? `${of}: ${plural} ${from + 1}-${to} of ${all}` : `${of}: ${all}`,
    body: (offset < 0 ? shown.reverse() : shown).join('\n'),
    caveat: [capped, missed && `INCOMPLETE: ${missed}.`, remark?.()].filter(Boolean).join('\n'),
    extent: { of, from, to, total, exact: !missed },
  };
}
