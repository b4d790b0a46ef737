// What a YAML text may ask of the parser. A few hundred bytes of aliases can stand for gigabytes, and the library
// compares every key of a mapping with every other, so a limit on the file's size is not enough.
import type * as Yaml from 'yaml';

const DEEPEST = 100;
const MOST_ENTRIES = 5000;
const MOST_ALIASES = 2000;
/** Each can be a mistake, and the library takes seconds over a few hundred thousand of those. */
const MOST_TOKENS = 100_000;
const LARGEST_EXPANSION = 4 << 20;

export type Excess = { offset: number; cause: string };

/** The library is passed in, since each reader has its own way of not loading it too soon. */
type Library = Pick<typeof Yaml, 'Lexer' | 'Parser' | 'CST'>;

/** Ask this before parsing. It stops at the first excess, and builds no values. */
export function excessIn(text: string, { Lexer, Parser, CST }: Library): Excess | undefined {
  const parser = new Parser();
  let [tokens, aliases] = [0, 0];
  for (const lexeme of new Lexer().lex(text)) {
    const { offset, stack } = parser;
    if (lexeme !== CST.SCALAR && lexeme.trim() !== '' && ++tokens > MOST_TOKENS)
      return { offset, cause: `has over ${MOST_TOKENS} keys, values and marks` };
    if (CST.tokenType(lexeme) === 'alias' && ++aliases > MOST_ALIASES)
      return { offset, cause: `has over ${MOST_ALIASES} aliases` };
    // Errors are left for the real parse to report.
    Array.from(parser.next(lexeme));
    const open = stack.filter(CST.isCollection);
    if (open.length > DEEPEST) return { offset, cause: `nests over ${DEEPEST} deep` };
    if ((open.at(-1)?.items.length ?? 0) > MOST_ENTRIES)
      return { offset, cause: `has over ${MOST_ENTRIES} entries in one list or mapping` };
  }
  return undefined;
}

type Weight = { added: number; depth: number };

/** Ask this before turning a document into values. It works out what the aliases stand for without expanding them. */
export function expansionIn({ contents }: Yaml.Document.Parsed): Excess | undefined {
  const anchors = new Map<string, Weight>();
  let excess: Excess | undefined;

  function weigh(node: Yaml.ParsedNode | Yaml.Pair<Yaml.ParsedNode, Yaml.ParsedNode | null> | null): Weight[] {
    if (!node || excess) return [];
    if ('key' in node) return [...weigh(node.key), ...weigh(node.value)];
    const [offset, end] = node.range;
    // Of all nodes, only an alias has neither items nor a value.
    if (!('items' in node || 'value' in node)) return [anchors.get(node.source) ?? { added: 0, depth: 0 }];
    const inner = 'items' in node ? node.items.flatMap(weigh) : [];
    const added = inner.reduce((sum, weight) => sum + weight.added, 0);
    const depth = inner.reduce((most, weight) => Math.max(most, weight.depth + 1), 0);
    if (added > LARGEST_EXPANSION)
      excess ??= { offset, cause: `has aliases that stand for over ${LARGEST_EXPANSION >> 20} MB` };
    if (depth > DEEPEST) excess ??= { offset, cause: `nests over ${DEEPEST} deep` };
    if (node.anchor) anchors.set(node.anchor, { added: added + end - offset, depth });
    return [{ added, depth }];
  }

  weigh(contents);
  return excess;
}
