import { closest, distance } from 'fastest-levenshtein';

/** ` Did you mean x?` when one of `valid` is near `given`; otherwise nothing. */
export function didYouMean(given: string, valid: readonly string[]): string {
  const plain = (word: string): string => word.toLowerCase().replace(/[-_ ]/g, '');
  const word = plain(given);
  const words = valid.map(plain);
  if (words.length === 0) return '';
  const nearest = closest(word, words);
  const match =
    distance(word, nearest) <= Math.max(2, word.length / 3)
      ? nearest
      : words.find((other) => word.length >= 3 && (other.startsWith(word) || word.startsWith(other)));
  return match === undefined ? '' : ` Did you mean ${valid[words.indexOf(match)]}?`;
}
