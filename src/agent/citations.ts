// What code can check of a report before any model reads it: a pure function of the report and the run's tool calls.
import { closes, type Fence, fenceOf } from '../store/markdown.ts';
import { oneLine } from '../store/text.ts';

/** Items `from` up to `to` of `total`. Unless that is `exact`, there may be more. */
export type Extent = { of: string; from: number; to: number; total: number; exact: boolean };

/** A tool call as it really went. */
export type Evidence = { id: string; tool: string; heading: string; body: string; failed: boolean; extent?: Extent };

/** A paragraph, list item or table row, with the blocks of output that follow it. */
type Passage = { text: string; blocks: string[] };

const CITATION = /[[(]\s*(T\d+\b(?:\s*(?:[,;&–-]|and)\s*T?\d+\b)*)/g;
const QUOTATION = /"((?:[^"\\\n]|\\.)+)"|“([^”\n]+)”/g;
const ELISION = /…|\.\.\.|\[…\]|\[\.\.\.\]/;

const SAYS_ALL = /\b(all|every|entire|whole|total|altogether|none|nothing|never|no(?! longer))\b/i;
const SAYS_PART =
  /\b(at least|or more|capped|partial(ly)?|incomplete|sampled?|slice|window|page|truncated|not all|(first|last|latest|newest|oldest) \d+|lines? \d+ ?(-|–|to) ?\d+)\b/i;

function passagesOf(report: string): Passage[] {
  const passages: Passage[] = [];
  let [fence, isOpen] = [undefined as Fence | undefined, false];
  for (const line of report.split('\n')) {
    const last = passages.at(-1);
    if (fence) {
      if (closes(line, fence)) fence = undefined;
      else last?.blocks.push(line);
    } else if (fenceOf(line)) {
      [fence, isOpen] = [fenceOf(line), false];
    } else if (/^\s*>/.test(line) && last && citedIn(line).length === 0) last.blocks.push(line.replace(/^[\s>]+/, ''));
    else if (line.trim() === '') isOpen = false;
    else if (isOpen && last && !/^\s*([-*+#|]|\d+[.)])/.test(line)) last.text += ` ${line.trim()}`;
    else isOpen = passages.push({ text: line.trim(), blocks: [] }) > 0 && !line.startsWith('#');
  }
  return passages;
}

/** `[T2]`, `[T2, T5]` and `[T2-T4]`, in round brackets too. */
function citedIn(text: string): string[] {
  return [...text.matchAll(CITATION)].flatMap(([, list = '']) =>
    [...list.matchAll(/(\d+)(?:\s*[–-]\s*T?(\d+))?/g)].flatMap(([, first, last = first]) => {
      const length = Math.min(Math.max(1, Number(last) - Number(first) + 1), 1000);
      return Array.from({ length }, (_, i) => `T${Number(first) + i}`);
    }),
  );
}

const flat = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** The pieces between any elisions have to be there in order. */
function holds(output: string, quotation: string): boolean {
  const haystack = flat(output);
  const pieces = quotation.split(ELISION).map(flat);
  let at = 0;
  return pieces.every((piece, i) => {
    // A sentence's own comma or full stop is often put inside the marks.
    const wanted = i === pieces.length - 1 ? piece.replace(/[.,]$/, '') : piece;
    const found = haystack.indexOf(wanted, at);
    at = found + wanted.length;
    return found >= 0;
  });
}

function misquotes({ text, blocks }: Passage, calls: readonly Evidence[]): string[] {
  // Quotation marks inside code belong to the code.
  const prose = text.replace(/"(?:[^"\\\n]|\\.)*"|`[^`]*`/g, (span) => (span.startsWith('`') ? '' : span));
  const quoted = [...prose.matchAll(QUOTATION)].map(([, plain, curly = '']) => plain ?? curly);
  return [...quoted, ...blocks.filter((line) => line.trim())]
    .filter((words) => !calls.some(({ body }) => holds(body, words) || holds(body, words.replace(/\\(["\\])/g, '$1'))))
    .map((words) => `"${oneLine(words, 80)}" is not in the output of ${calls.map(({ id }) => id).join(' or ')}.`);
}

/** How many items of a result the run's pages of it cover between them. */
function seenOf({ of, total }: Extent, evidence: readonly Evidence[]): number {
  const pages = evidence.flatMap(({ extent }) => (extent?.of === of && extent.total === total ? [extent] : []));
  let [seen, reached] = [0, 0];
  for (const { from, to } of pages.sort((a, b) => a.from - b.from)) {
    [seen, reached] = [seen + Math.max(0, to - Math.max(from, reached)), Math.max(reached, to)];
  }
  return seen;
}

function overclaim(text: string, { id, extent }: Evidence, evidence: readonly Evidence[]): string[] {
  const seen = extent ? seenOf(extent, evidence) : 0;
  if (!extent || (extent.exact && seen >= extent.total)) return [];
  const claim = text
    .replace(QUOTATION, '')
    .replace(CITATION, '')
    .replace(/`[^`]*`/g, '');
  const numbers = (claim.match(/(?<![\w:.-])\d[\d,]*(?![\w:-]|\.\d)/g) ?? []).map((n) => Number(n.replaceAll(',', '')));
  // A tool counts all that there is, even when it shows a part.
  if (SAYS_PART.test(claim) || (extent.exact && numbers.includes(extent.total))) return [];
  if (!numbers.includes(seen) && !numbers.includes(extent.to - extent.from) && !SAYS_ALL.test(claim)) return [];
  const all = extent.exact ? extent.total : 'an unknown number';
  return [`${id} was capped at ${seen} of ${all}, and "${oneLine(text, 80)}" gives it as the whole.`];
}

/** What is wrong with a report's evidence, and with its counts. */
export function checkCitations(
  report: string,
  evidence: readonly Evidence[],
): { evidence: string[]; coverage: string[] } {
  const found = { evidence: new Set<string>(), coverage: new Set<string>() };
  let isFounded = false;
  for (const passage of passagesOf(report)) {
    const calls = [...new Set(citedIn(passage.text))].flatMap((id) => {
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
