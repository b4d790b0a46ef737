// Which of a folder's backups a new one makes needless. A pure function.
import { DAY } from '../../base/clock.ts';
import type { Manifest } from './listing.ts';
import { holdersOfLoss, isAllBack } from './memory-loss.ts';
import type { FolderClaim } from './owner.ts';
import type { Shelved } from './shelf.ts';

/** If the maker of an inherited backup is still at work somewhere, it will have removed that backup by then. */
const INHERITED_DAYS = 30;

export type Earlier = Shelved & { claim: Exclude<FolderClaim, 'none'> };

/** `arrival` is when the workspace came to be where it is. */
type Rules = { keep: number; now: number; arrival: number };

type Rotation = { manifest: Manifest; kept: Earlier[]; needless: Earlier[] };

/** `earlier` is in the order made. The `manifest` that it gives is the new backup's, with what it knows of them. */
export function rotate(earlier: readonly Earlier[], made: Manifest, { keep, now, arrival }: Rules): Rotation {
  const keptBefore = earlier.at(-1)?.manifest.keeps ?? [];
  const stillKept = earlier.filter(
    ({ name, manifest }) => keptBefore.includes(name) && !isAllBack(manifest.files, made.files),
  );
  // A loss counts once, even if the operator has since deleted the backup that was kept for it.
  const recent = earlier.slice(-keep);
  const sinceLastLoss = recent.slice(
    Math.max(
      0,
      recent.findLastIndex(({ manifest }) => manifest.shrunk),
    ),
  );
  const holders = holdersOfLoss(sinceLastLoss, made.files);
  const kept = [...new Set([...stillKept, ...holders])];

  const inherited = earlier.filter(({ claim }) => claim === 'inherited');
  const isOurs = (backup: Earlier): boolean =>
    backup.claim === 'own' ||
    // We may be only a copy, so the last one always stays.
    (backup !== inherited.at(-1) && now - Math.max(arrival, Date.parse(backup.manifest.at)) > INHERITED_DAYS * DAY);
  // Copies of a damaged ledger must not push out those that can mend it.
  const isDamaged = ({ damaged }: Manifest): boolean => damaged.length > 0;
  const inTurn = earlier.filter((backup) => isOurs(backup) && (!isDamaged(made) || isDamaged(backup.manifest)));
  const needless = inTurn
    .toReversed()
    .slice(keep - 1)
    .filter((backup) => !kept.includes(backup));

  const manifest: Manifest = {
    ...made,
    lastSound: isDamaged(made) ? earlier.findLast((backup) => !isDamaged(backup.manifest))?.name : undefined,
    follows: earlier.map(({ name }) => name),
    keeps: kept.map(({ name }) => name),
    shrunk: holders.length > 0 || undefined,
  };
  return { manifest, kept, needless };
}
