// A snapshot as others may see it. No file is changed for that: one that holds a secret is left out whole.
import fs from 'node:fs';
import path from 'node:path';
import { CONFIG_FILE, secretsPath } from '../../config/workspace.ts';
import type { Store } from '../../core/workspace/store.ts';
import { brainHolds, dropDeletedText } from './brain-copy.ts';
import { chunksOf, writeNew } from './copy.ts';
import { secretFinder } from './find-secrets.ts';
import type { BackupFile } from './listing.ts';
import { maskConfig } from './mask.ts';
import { BRAIN, ledgerOf, MASKED_CONFIG, REJECTED_CONFIG } from './scope.ts';
import { type BackupSnapshot, configText, entryFor } from './snapshot.ts';

/** `scratch` is a new folder, for the files that this makes. */
export async function withholdSecrets(
  store: Store,
  snapshot: BackupSnapshot,
  scratch: string,
): Promise<BackupSnapshot> {
  const { manifest, sourceOf } = snapshot;
  const { inText, inFile, mask } = secretFinder(store);
  const text = configText(store);
  const config =
    text === undefined ? undefined : maskConfig(text, await store.features.configSchema(), store.config, mask);

  const holdsSecret = async (file: string): Promise<boolean> =>
    inText(file) ||
    (file === CONFIG_FILE && Boolean(config?.masked)) ||
    (file === BRAIN ? brainHolds(sourceOf(file), inText) : inFile(file, sourceOf(file)));
  // A ledger and its archives go together or not at all.
  const wholeOf = (file: string): string => ledgerOf(store, file) ?? file;
  // Nobody can say which values of a config that cannot be read are secrets.
  const candidates = manifest.files.filter((entry) => entry.path !== REJECTED_CONFIG);
  const withheld = new Set<string>();
  for (const entry of candidates) if (await holdsSecret(entry.path)) withheld.add(wholeOf(entry.path));
  for (const link of manifest.links) if (inText(`${link.path}\n${link.target}`)) withheld.add(link.path);
  for (const folder of manifest.folders) if (inText(folder)) withheld.add(folder);

  const made = new Map<string, BackupFile>();
  const madeAt = (file: string): string => path.join(scratch, file);
  const entryOfMade = (file: string): BackupFile => entryFor(store, file, madeAt(file), manifest.at);
  if (withheld.has(CONFIG_FILE) && config && !inText(config.bytes.toString())) {
    writeNew(madeAt(MASKED_CONFIG), [config.bytes], { scratch: true });
    made.set(MASKED_CONFIG, { ...entryOfMade(MASKED_CONFIG), masked: config.masked });
  }
  if (candidates.some((entry) => entry.path === BRAIN) && !withheld.has(BRAIN)) {
    writeNew(madeAt(BRAIN), chunksOf(sourceOf(BRAIN)), { scratch: true });
    await dropDeletedText(madeAt(BRAIN));
    made.set(BRAIN, entryOfMade(BRAIN));
  }

  const goes = (file: string): boolean => !withheld.has(wholeOf(file)) && !made.has(file);
  return {
    ...snapshot,
    sourceOf: (file) => (made.has(file) ? madeAt(file) : sourceOf(file)),
    manifest: {
      ...manifest,
      files: [...candidates.filter((entry) => goes(entry.path)), ...made.values()],
      links: manifest.links.filter((link) => goes(link.path)),
      folders: manifest.folders.filter(goes),
      withheld: [...withheld].map(mask).sort(),
      hadEnv: fs.existsSync(secretsPath(store)) || undefined,
    },
  };
}
