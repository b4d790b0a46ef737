// Whether a design has been tried before, in these words or in others: a pure function.
import type { Design } from './ledger.ts';
import { groundOf } from './metrics.ts';

/** The share of the shorter text's words that the other has too. */
const OVERLAP = 0.7;

const FILLER = new Set(
  'a an and are as at be by for from if in is it its of on or should so that the their then this to when will with would'.split(
    ' ',
  ),
);

/** Five letters stand in for a stem. Scripts without spaces count by the character. */
function stemsOf(text: string): Set<string> {
  const words =
    text
      .normalize('NFKC')
      .toLowerCase()
      .match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}]+/gu) ?? [];
  return new Set(
    words
      .filter((word) => !FILLER.has(word))
      .map((word) => word.replace(/(?<=.{3})(y?ing|i?e[sd]|[esy])$/, '').slice(0, 5)),
  );
}

/** Words that both are bound to use, such as the job's name, show no likeness. */
function isAlike(a: string, b: string, given: Set<string>): boolean {
  const [ours = [], theirs = []] = [a, b].map((text) => [...stemsOf(text)].filter((stem) => !given.has(stem)));
  const shared = ours.filter((stem) => theirs.includes(stem)).length;
  // Two words in common say little, unless they are all there is.
  const needed = Math.max(
    OVERLAP * Math.min(ours.length, theirs.length),
    Math.min(3, Math.max(ours.length, theirs.length)),
  );
  return a === b || (shared > 0 && shared >= needed);
}

const isRaise = ({ proposal }: Design): boolean => Number(proposal.new) > Number(proposal.old ?? Infinity);

/** Why `design` is `earlier` over again, if it is. The same idea for another job is a new experiment. */
export function repeats(design: Design, earlier: Design): string | undefined {
  const areEdits = design.proposal.kind === 'cron_edit' && earlier.proposal.kind === 'cron_edit';
  if (areEdits)
    return design.subject === earlier.subject && isRaise(design) === isRaise(earlier)
      ? 'moves the same limit the same way'
      : undefined;
  if (design.subject === earlier.subject && design.metric.name === earlier.metric.name)
    return 'has the same target and metric';
  if (groundOf(design.metric) !== groundOf(earlier.metric)) return undefined;

  const given = stemsOf(design.metric.name.replace(/(?<=[a-z])(?=[A-Z])/g, ' '));
  if (isAlike(design.hypothesis, earlier.hypothesis, given)) return 'has much the same hypothesis';
  const [ours, theirs] = [design.proposal.content, earlier.proposal.content];
  const isSameText = typeof ours === 'string' && typeof theirs === 'string' && isAlike(ours, theirs, given);
  return isSameText ? 'makes much the same change' : undefined;
}
