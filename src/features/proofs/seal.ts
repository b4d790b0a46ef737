import fs from 'node:fs';
import { iso } from '../../base/clock.ts';
import { refusal } from '../../base/errors.ts';
import { sum } from '../../base/lists.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';
import { isLedgerName, ledgersIn } from '../../core/workspace/ledgers.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { ChainFlaw } from '../../ledger/chain.ts';
import { alteredFile, appendAtEnd, mendedHead } from '../../ledger/lines.ts';
import { type Checkpoint, sealedIn, signCheckpoint } from './checkpoint.ts';
import { CHECKPOINT_SIGNED, latestCheckpoint, repairsOn } from './checkpoints.ts';
import { foreignSigner, makeKey, privateKeyFile, publishKey, readSigningKey, type SigningKey } from './keys.ts';
import { CHECKPOINTS } from './manifest.ts';
import {
  grow,
  type LedgerTree,
  leadsTo,
  rememberedTrees,
  rememberTrees,
  SEEDLING,
  sealedTree,
  summaryOf,
} from './trees.ts';

type Trees = Map<string, LedgerTree>;

/** `added` counts the lines that no checkpoint covered before. With none, and the same key, nothing was signed. */
type Sealing = { checkpoint: Checkpoint; isNew: boolean; added: number; key: SigningKey };

/** Signs all that the ledgers hold, or gives the last checkpoint if nothing is new. */
export const seal = (store: Store): Checkpoint => sealLedgers(store).checkpoint;

export function sealLedgers(store: Store): Sealing {
  // A first seal reads all of history, so the reading comes before the lock, and only the last few lines under it.
  const before = latestCheckpoint(store);
  const early = treesAfter(store, before, rememberedTrees(store));
  if (early.size === 0) throw refusal(`There is nothing to seal: nothing has been recorded in ${store.home} yet.`);
  return store.transact(() => {
    if (!store.dryRun) mendedHead(store, statePath(store, CHECKPOINTS));
    const last = latestCheckpoint(store);
    const isSame = last?.signature === before?.signature;
    const trees = treesAfter(store, last, rememberedTrees(store), isSame ? early : undefined);
    const key = keyAfter(store, last);
    const added = [...trees.values()].reduce((sum, { lines }) => sum + lines, 0) - linesIn(store, last);
    const isNew = !last || added > 0 || last.signer !== key.publicKey;
    // A repair that was killed just before its own seal is counted here.
    const repairs = Math.max(last?.repairs ?? 0, repairsOn(store).length);
    const checkpoint = isNew ? signTrees(store, trees, key, repairs, last) : last;
    if (!store.dryRun) {
      publishKey(store, key);
      rememberTrees(store, trees);
    }
    return { checkpoint, isNew, added, key };
  });
}

/** After a repair: signs the ledgers as they stand, whatever was signed before. The caller holds the write lock. */
export function sealAfresh(workspace: Workspace, repairsOnRecord: number): Checkpoint {
  const last = latestCheckpoint(workspace);
  const key = readSigningKey(workspace) ?? keyAfter(workspace, last);
  const trees = treesAfter(workspace, undefined, new Map());
  publishKey(workspace, key);
  rememberTrees(workspace, trees);
  return signTrees(workspace, trees, key, Math.max(repairsOnRecord, (last?.repairs ?? 0) + 1), last);
}

const linesIn = (workspace: Workspace, checkpoint?: Checkpoint): number =>
  sum(checkpoint?.ledgers.map(({ file, lines }) => (isLedgerName(workspace, file) ? lines : 0)) ?? []);

/** Every ledger's tree as it is now. `grown` are trees already known to extend `last`. */
function treesAfter(workspace: Workspace, last: Checkpoint | undefined, remembered: Trees, grown?: Trees): Trees {
  const names = new Set([...ledgersIn(workspace), ...(last?.ledgers.map(({ file }) => file) ?? [])]);
  const trees: Trees = new Map();
  for (const name of [...names].filter((each) => each !== CHECKPOINTS && isLedgerName(workspace, each)).sort()) {
    const [file, sealed, early] = [statePath(workspace, name), sealedIn(last, name), grown?.get(name)];
    const sound = (tree: LedgerTree | ChainFlaw): LedgerTree => {
      if ('cause' in tree) throw notSealed(`${file}:${tree.line}: ${tree.cause}`);
      return tree;
    };
    const signed = (): LedgerTree =>
      sealed ? sound(sealedTree(file, sealed, `checkpoint ${last?.number}`, remembered.get(name))) : SEEDLING;
    const tree = sound(grow(file, early && leadsTo(file, early) ? early : signed()));
    if (fs.existsSync(alteredFile(file))) throw notSealed(`${file} was cut or edited, as ${alteredFile(file)} shows`);
    if (tree.lines > 0) trees.set(name, tree);
  }
  return trees;
}

const notSealed = (cause: string): Error =>
  refusal(`${cause}. Nothing was sealed. Restore the ledger from a backup, or see "loopkeeper repair --dry-run".`);

/** A backup has no private key, so after a restore a new one takes over, and its first checkpoint says from which. */
function keyAfter(workspace: Workspace, last: Checkpoint | undefined): SigningKey {
  const key = readSigningKey(workspace);
  if (key && last && last.signer !== key.publicKey) {
    throw refusal(
      `Nothing was sealed: ${foreignSigner(workspace, last)}. Put the right key there. If you know why they differ, "loopkeeper repair" goes on with this one.`,
    );
  }
  if (!key && last) {
    workspace.warn(
      `${privateKeyFile(workspace)} is missing, as it is after a restore, so a new key takes over from ${last.signer}. Whoever checks your proofs needs the new public key.`,
    );
  }
  return key ?? makeKey(workspace);
}

/** Signs and records the checkpoint after `last`. The caller holds the write lock. */
function signTrees(
  workspace: Workspace,
  trees: Trees,
  key: SigningKey,
  repairs: number,
  last?: Checkpoint,
): Checkpoint {
  const checkpoint = signCheckpoint(
    {
      number: (last?.number ?? 0) + 1,
      at: iso(workspace.now()),
      ledgers: [...trees].map(([name, tree]) => summaryOf(name, tree)),
      ...(repairs ? { repairs } : {}),
      ...(last && last.signer !== key.publicKey && { formerSigner: last.signer }),
    },
    // A real signature on a checkpoint that is never recorded would be a second history under the same key.
    workspace.dryRun ? { ...key, sign: () => '0'.repeat(128) } : key,
  );
  if (!workspace.dryRun)
    appendAtEnd(workspace, statePath(workspace, CHECKPOINTS), { type: CHECKPOINT_SIGNED, checkpoint });
  return checkpoint;
}
