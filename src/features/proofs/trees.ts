// Each ledger's tree, grown from where the last checkpoint left it.
import * as z from 'zod/mini';
import { readBytes, replaceFile } from '../../base/files.ts';
import { sha256, tryJson } from '../../base/text.ts';
import { type Home, statePath } from '../../config/workspace.ts';
import { type ChainFlaw, ORIGIN, type Tip, walkChain } from '../../ledger/chain.ts';
import { NEWLINE, readSpan } from '../../ledger/file.ts';
import { parseLine } from '../../ledger/lines.ts';
import { counted, hex, type SealedLedger } from './checkpoint.ts';
import { addLeaf, type Frontier, leafHash, rootOf } from './merkle.ts';

/** How much of what was sealed before is read again. The rest is for `verify`, whose cost may grow with history. */
const LOOK_BACK = 1 << 20;

export type LedgerTree = Tip & { peaks: string[] };

export const SEEDLING: LedgerTree = { ...ORIGIN, peaks: [] };

const frontierOf = ({ lines, peaks }: LedgerTree): Frontier => ({ size: lines, peaks: [...peaks] });

export const summaryOf = (file: string, tree: LedgerTree): SealedLedger => ({
  file,
  lines: tree.lines,
  root: rootOf(frontierOf(tree)),
  head: tree.head,
});

/** The tree with the lines that follow it, up to line `upTo`. */
export function grow(file: string, tree: LedgerTree, upTo?: number): LedgerTree | ChainFlaw {
  const frontier = frontierOf(tree);
  const { tip, flaw } = walkChain(file, tree, { upTo, visit: (line) => addLeaf(frontier, leafHash(line)) });
  return flaw ?? { ...tip, peaks: frontier.peaks };
}

/** Whether the ledger's last megabyte before `tip` is a sound chain that ends there. */
export function leadsTo(file: string, tip: Tip): boolean {
  let from = ORIGIN;
  for (let back = LOOK_BACK; from === ORIGIN && back < tip.offset; back *= 2) {
    const bytes = readSpan(file, tip.offset - back, tip.offset);
    const start = bytes.indexOf(NEWLINE) + 1;
    const end = bytes.indexOf(NEWLINE, start);
    if (end < 0) continue;
    const line = parseLine(bytes.toString('utf8', start, end)).value;
    if (!line) return false;
    from = { offset: tip.offset - back + end + 1, lines: line.seq, head: sha256(bytes.subarray(start, end)) };
  }
  const reached = walkChain(file, from, { upTo: tip.lines }).tip;
  return reached.offset === tip.offset && reached.lines === tip.lines && reached.head === tip.head;
}

const bitsIn = (n: number): number => n.toString(2).replaceAll('0', '').length;

function isTreeOf(sealed: SealedLedger, tree: LedgerTree): boolean {
  const { lines, root, head } = summaryOf(sealed.file, tree);
  return lines === sealed.lines && root === sealed.root && head === sealed.head && tree.peaks.length === bitsIn(lines);
}

/** Why a ledger whose chain is sound as far as `reached` is not the one that a checkpoint signed. */
export function departure(reached: Tip, { lines }: SealedLedger, checkpoint: string): ChainFlaw {
  return reached.lines < lines
    ? { line: reached.lines + 1, cause: `${checkpoint} signed ${lines} lines, and the ledger now ends before this one` }
    : { line: lines, cause: `this line, or the chain up to it, is not what ${checkpoint} signed` };
}

/** The tree that `checkpoint` signed: the remembered one if it fits, or else built again from the first line. */
export function sealedTree(
  file: string,
  sealed: SealedLedger,
  checkpoint: string,
  remembered?: LedgerTree,
): LedgerTree | ChainFlaw {
  if (remembered && isTreeOf(sealed, remembered) && leadsTo(file, remembered)) return remembered;
  const tree = grow(file, SEEDLING, sealed.lines);
  return 'cause' in tree || isTreeOf(sealed, tree) ? tree : departure(tree, sealed, checkpoint);
}

const cachedTree = z.object({ offset: counted, lines: counted, head: hex(), peaks: z.array(hex()) });
const cacheSchema = z.record(z.string(), cachedTree);

/** A cache: nothing in it is used until it has been held against a signed root. */
const cacheFile = (workspace: Home): string => statePath(workspace, 'trees.cache');

export function rememberedTrees(workspace: Home): Map<string, LedgerTree> {
  const { data = {} } = cacheSchema.safeParse(tryJson(readBytes(cacheFile(workspace))?.toString() ?? ''));
  return new Map(Object.entries(data));
}

export function rememberTrees(workspace: Home, trees: ReadonlyMap<string, LedgerTree>): void {
  const text = JSON.stringify(Object.fromEntries(trees));
  if (readBytes(cacheFile(workspace))?.toString() !== text) replaceFile(cacheFile(workspace), text);
}
