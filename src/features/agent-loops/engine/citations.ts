// What code can check of a report before any model reads it: a pure function of the report and the run's tool calls.

import { oneLine } from '../../../base/text.ts';
import { citedIn, ownWords, passagesOf, quotationsIn, type ReportPassage, withoutCitations } from './passages.ts';

/** Items `from` up to `to` of `total`. Unless that is `exact`, there may be more. */
export type Extent = { of: string; from: number; to: number; total: number; exact: boolean };

/** A tool call as it really went. */
export type CitedSources = {
  id: string;
  tool: string;
  heading: string;
  body: string;
  failed: boolean;
  extent?: Extent;
};

const ELISION = /\[?(?:…|\.\.\.)\]?/;

const SAYS_ALL =
  /\b(?:(?:all|no|none of)(?: [\w,-]+){0,3}? [a-z]{3,}s|every (?:\w+ )?(?:line|entry|error|warning|file|run|match|request|event)|(?:entire|whole) (?:log|file|output|list)|in total)\b/i;
const SAYS_PART =
  /\b(at least|or more|capped|partial(ly)?|incomplete|sampled?|truncated|not all|(first|last|latest|newest|oldest) (\d+|page)|(this|that|one|retrieved) (page|window|slice)|lines? \d+ ?(-|–|to) ?\d+)\b/i;

/** A number that counts something: before a noun, after a colon or a verb, or alone in a table's cell. */
const COUNT =
  /(?<![\w:.-])\d[\d,]*(?= +(?!OK\b)[A-Za-z]| *\|)|(?<=(?:\D:|\b(?:is|are|was|were|of)) +)\d[\d,]*(?![\w:-]|\.\d)/g;

const flat = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** Where a piece ends in the output, if it is there and does not start or end inside a word or a number. */
function endOf(output: string, piece: string, from: number, [cutBefore, cutAfter]: boolean[]): number | undefined {
  const joins = (a = '', b = ''): boolean => /^[a-z]{2}$|^\d{2}$/i.test(a + b);
  for (let at = output.indexOf(piece, from); at >= 0 && at < output.length; at = output.indexOf(piece, at + 1)) {
    const end = at + piece.length;
    if ((cutBefore || !joins(output[at - 1], piece[0])) && (cutAfter || !joins(piece.at(-1), output[end]))) return end;
  }
  return piece === '' ? from : undefined;
}

/** The pieces between any elisions have to be there in order. */
function holds(output: string, quotation: string): boolean {
  const haystack = flat(output);
  // A sentence's own comma or full stop is often put inside the marks.
  const pieces = quotation
    .replace(/(?<!\.)[.,]\s*$/, '')
    .split(ELISION)
    .map(flat);
  const find = (from: number | undefined, piece: string, i: number): number | undefined =>
    from === undefined ? from : endOf(haystack, piece, from, [i > 0, i < pieces.length - 1]);
  return pieces.reduce(find, 0) !== undefined;
}

/** What the tool itself wrote. A heading starts with what was asked for, which the model chose. */
function outputOf({ heading, body, failed, extent }: CitedSources): string {
  return `${failed ? heading : extent ? heading.slice(heading.lastIndexOf(': ') + 1) : ''}\n${body}`;
}

function misquotes({ text, blocks }: ReportPassage, calls: readonly CitedSources[]): string[] {
  const isIn = (words: string): boolean => calls.some((call) => holds(outputOf(call), words));
  return [...quotationsIn(text), ...blocks.filter((line) => line.trim())]
    .filter((words) => !isIn(words) && !isIn(words.replace(/\\(["\\|])/g, '$1')))
    .map((words) => `"${oneLine(words, 80)}" is not in the output of ${calls.map(({ id }) => id).join(' or ')}.`);
}

/** How many items of a result the run's pages of it cover between them. */
function seenOf({ of, total }: Extent, evidence: readonly CitedSources[]): number {
  const pages = evidence.flatMap(({ extent }) => (extent?.of === of && extent.total === total ? [extent] : []));
  let [seen, reached] = [0, 0];
  for (const { from, to } of pages.sort((a, b) => a.from - b.from)) {
    seen += Math.max(0, to - Math.max(from, reached));
    reached = Math.max(reached, to);
  }
  return seen;
}

function overclaim(text: string, { id, extent }: CitedSources, evidence: readonly CitedSources[]): string[] {
  const seen = extent ? seenOf(extent, evidence) : 0;
  if (!extent || (extent.exact && seen >= extent.total) || SAYS_PART.test(ownWords(text))) return [];
  // A citation vouches for what comes before it, back to the citation before that.
  const stretches = ownWords(text).split(/(?<=T\d+[\])][.;]) /);
  const claim = withoutCitations(stretches.filter((stretch) => citedIn(stretch).includes(id)).join(' '));
  const counts = (claim.match(COUNT) ?? []).map((n) => Number(n.replaceAll(',', '')));
  // A tool counts all that there is, even when it shows a part.
  if (extent.exact && counts.includes(extent.total)) return [];
  if (!counts.includes(seen) && !counts.includes(extent.to - extent.from) && !SAYS_ALL.test(claim)) return [];
  const all = extent.exact ? extent.total : 'an unknown number';
  return [`${id} was capped at ${seen} of ${all}, and "${oneLine(text, 80)}" may give it as the whole.`];
}

/** What is wrong with a report's `evidence`, and doubts of its `coverage`, which go by English wording and may be wrong. */
export function checkCitations(
  report: string,
  evidence: readonly CitedSources[],
): { evidence: string[]; coverage: string[] } {
  const found = { evidence: new Set<string>(), coverage: new Set<string>() };
  let isFounded = false;
  for (const passage of passagesOf(report)) {
    const calls = passage.cites.flatMap((id) => {
      const call = evidence.find((each) => each.id === id);
      if (!call) found.evidence.add(`It cites ${id}, and the run made no such tool call.`);
      return call ?? [];
    });
    if (calls.length === 0) continue;
    isFounded ||= calls.some(({ failed }) => !failed);
    for (const fault of misquotes(passage, calls)) found.evidence.add(fault);
    for (const fault of calls.flatMap((call) => overclaim(passage.text, call, evidence))) found.coverage.add(fault);
  }
  if (!isFounded && found.evidence.size === 0) found.evidence.add('It cites no tool call that gave a result.');
  return { evidence: [...found.evidence].slice(0, 10), coverage: [...found.coverage].slice(0, 10) };
}
