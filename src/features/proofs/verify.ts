import fs from 'node:fs';
import { usageError } from '../../base/errors.ts';
import { readBytes } from '../../base/files.ts';
import type { HasFeatures } from '../../config/features.ts';
import { type Home, statePath } from '../../config/workspace.ts';
import { isLedgerName, ledgersIn } from '../../core/workspace/ledgers.ts';
import { type ChainFlaw, ORIGIN, type Tip, walkChain } from '../../ledger/chain.ts';
import { ARCHIVE_NAME, archiveFolder, layoutOf } from '../../ledger/file.ts';
import { alteredFile, type Head, parseLine, stillHolds } from '../../ledger/lines.ts';
import { type Database, loadSqlite } from '../../ledger/sqlite.ts';
import { type Checkpoint, type SealedLedger, sealedIn } from './checkpoint.ts';
import { lastOnRecord } from './checkpoints.ts';
import { foreignSigner, ownPublicKey } from './keys.ts';
import { CHECKPOINTS } from './manifest.ts';
import { addLeaf, emptyTree, leafHash, rootOf } from './merkle.ts';
import { departure } from './trees.ts';

export type Verification = {
  file: string;
  lines: number;
  /** The hash of the last line. A copy kept elsewhere shows later that these lines were not changed. */
  head: string;
  /** Bytes after the last newline: a write under way, or one that a crash cut short. */
  torn: boolean;
  /** How many of the lines a checkpoint vouches for. */
  sealed: number;
  /** How many of them are in archives. */
  archived: number;
  problem?: ChainFlaw;
};

/** What a checkpoint says of one ledger. The hash of its last line settles all before it, so `root` may be left out. */
type Pin = { sealed: SealedLedger; by: string; checkRoot: boolean };

function walkPast(file: string, pins: readonly Pin[]): { tip: Tip; flaw?: ChainFlaw } {
  const tree = emptyTree();
  const visit = pins.some(({ checkRoot }) => checkRoot) ? (line: Buffer) => addLeaf(tree, leafHash(line)) : undefined;
  let [from, departed]: [Tip, ChainFlaw?] = [ORIGIN];
  for (const { sealed, by, checkRoot } of pins.toSorted((a, b) => a.sealed.lines - b.sealed.lines)) {
    const { tip, flaw } = walkChain(file, from, { upTo: sealed.lines, visit });
    if (flaw) return { tip, flaw: departed ?? flaw };
    const fits = tip.lines === sealed.lines && tip.head === sealed.head && (!checkRoot || rootOf(tree) === sealed.root);
    if (!fits) departed ??= departure(tip, sealed, by);
    from = tip;
  }
  const { tip, flaw } = walkChain(file, from);
  return { tip, flaw: departed ?? flaw };
}

/** A chain cannot vouch for its own end, but the index saw where that was. */
function flawAtEnd(file: string, lines: number, seen?: Head): ChainFlaw | undefined {
  if (seen && !stillHolds(file, seen)) {
    if (seen.lines <= lines) return { line: seen.lines, cause: 'this line is not what it was when it was last read' };
    const cause = `the ledger had ${seen.lines} lines when it was last read, and now ends before this one`;
    return { line: lines + 1, cause };
  }
  const kept = readBytes(alteredFile(file));
  if (!kept) return undefined;
  const lost = parseLine(kept.toString('utf8').split('\n', 1)[0] ?? '').value;
  const cause = `the ledger was cut or edited at or before this line, which is kept in ${alteredFile(file)}. Delete that file once you know why`;
  return lost && { line: lost.seq, cause };
}

/** Says so if an archive has been through `gunzip`, which takes it from the ledger and leaves its lines unharmed. */
export function unpackedArchiveOf(file: string): string | undefined {
  const folder = archiveFolder(file);
  const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  const name = names.find((each) => ARCHIVE_NAME.test(`${each}.gz`) && !names.includes(`${each}.gz`));
  return name && `the archive ${folder}/${name} was unpacked. Pack it again with gzip`;
}

/** Walks a ledger's chain, and holds it against where the index last saw it end and what checkpoints signed. */
export function verifyLedger(file: string, seen?: Head, pins: readonly Pin[] = []): Verification {
  const { length, archives } = layoutOf(file);
  const { tip, flaw } = walkPast(file, pins);
  const problem = flaw ? { ...flaw, cause: unpackedArchiveOf(file) ?? flaw.cause } : flawAtEnd(file, tip.lines, seen);
  return {
    file,
    lines: tip.lines,
    head: tip.head,
    torn: !problem && tip.offset < length,
    sealed: Math.max(0, ...pins.map(({ sealed }) => sealed.lines)),
    archived: archives.at(-1)?.last ?? 0,
    ...(problem && { problem }),
  };
}

/**
 * Checks every ledger of a workspace against its own last checkpoint, and against those `kept` elsewhere. It needs no
 * config, takes no lock and changes nothing.
 */
export async function verifyWorkspace(
  workspace: Home & HasFeatures,
  kept: readonly Checkpoint[] = [],
): Promise<Verification[]> {
  if (!fs.existsSync(workspace.home)) throw usageError(`There is no workspace at ${workspace.home}.`);
  return verifyLedgers(workspace, await headsInIndex(statePath(workspace, 'loop.db')), kept);
}

export function verifyLedgers(
  workspace: Home & HasFeatures,
  seen = new Map<string, Head>(),
  kept: readonly Checkpoint[] = [],
): Verification[] {
  const { home } = workspace;
  // Read before the ledgers, which by then can only have more than it says.
  const { value: own, problem: flaw } = lastOnRecord({ home });
  const objection = own ? signerProblem(home, own) : flaw;
  const witnesses = [...(own ? [own] : []), ...kept];
  const pinsOn = (name: string): Pin[] =>
    witnesses.flatMap((checkpoint) => {
      const sealed = sealedIn(checkpoint, name);
      const by = `${checkpoint === own ? '' : 'your copy of '}checkpoint ${checkpoint.number}`;
      return sealed ? { sealed, by, checkRoot: checkpoint !== own } : [];
    });
  // Release 0.2.0 signed any .jsonl that lay in state/.
  const signed = witnesses
    .flatMap(({ ledgers }) => ledgers.map(({ file }) => file))
    .filter((file) => isLedgerName(workspace, file));
  return [...new Set([...ledgersIn(workspace), ...seen.keys(), ...signed])].sort().map((name) => {
    const result = verifyLedger(statePath({ home }, name), seen.get(name), pinsOn(name));
    return name === CHECKPOINTS && objection && !result.problem
      ? { ...result, problem: { line: result.lines, cause: objection } }
      : result;
  });
}

/** Anyone can sign a rewritten record with a key of their own. */
function signerProblem(home: string, checkpoint: Checkpoint): string | undefined {
  const key = ownPublicKey(home);
  return key && key !== checkpoint.signer ? foreignSigner({ home }, checkpoint) : undefined;
}

/** Where the index last saw each ledger end. An index that cannot be read vouches for nothing. */
export async function headsInIndex(file: string): Promise<Map<string, Head>> {
  let db: Database | undefined;
  try {
    db = (await loadSqlite())(file, { fileMustExist: true });
    const rows = db.prepare('SELECT * FROM heads').all() as (Head & { file: string })[];
    return new Map(rows.map((head) => [head.file, head]));
  } catch {
    return new Map();
  } finally {
    db?.close();
  }
}
