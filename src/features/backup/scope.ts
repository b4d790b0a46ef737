// What a backup may hold, and under which names.

import type { HasFeatures } from '../../config/features.ts';
import { LAST_GOOD_FILE } from '../../config/load.ts';
import { isLedgerName } from '../../core/workspace/ledgers.ts';
import { ARCHIVE_NAME } from '../../ledger/file.ts';

export const MANIFEST = 'backup.json';
export const BRAIN = 'state/brain.db';

/** The config without its secrets, where the config itself is withheld. */
export const MASKED_CONFIG = 'loopkeeper.yaml.masked';

/** The config as the operator left it, while it has a mistake and the last good one is saved under its name. */
export const REJECTED_CONFIG = 'loopkeeper.yaml.rejected';

/** Like memory, these are taken wherever a link has put them, and with files of any size. */
export const FOLDERS = [
  'loops',
  'signals',
  'reports',
  'subagents',
  'state/conversations',
  'state/repairs',
  'state/reviews',
  'state/skills-overwritten',
];

/** A file of the operator's whose name means something else in a backup is saved under this folder. */
const ASIDE = 'workspace';

export const pathInBackup = (file: string): string =>
  [MANIFEST, 'memory', ASIDE].includes(file.split('/', 1)[0]?.toLowerCase() ?? '') ? `${ASIDE}/${file}` : file;

export const pathInWorkspace = (file: string): string =>
  file.startsWith(`${ASIDE}/`) ? file.slice(ASIDE.length + 1) : file;

export const isMemory = (file: string): boolean => file.startsWith('memory/');

export const isLedger = (workspace: HasFeatures, file: string): boolean =>
  file.startsWith('state/') && isLedgerName(workspace, file.slice(6));

export const isArchive = (file: string): boolean =>
  ARCHIVE_NAME.test(/^state\/archive\/[^/]+\/([^/]+)$/.exec(file)?.[1] ?? '');

/** The ledger that a file is, or is an archive of. */
export const ledgerOf = (workspace: HasFeatures, file: string): string | undefined =>
  isLedger(workspace, file) ? file : isArchive(file) ? `state/${file.split('/')[2]}.jsonl` : undefined;

export const isInFolders = (file: string): boolean =>
  isMemory(file) || FOLDERS.some((folder) => file.startsWith(`${folder}/`));

/** Other programs' insides, which they can make again. */
export const isForeign = (name: string): boolean => /^(\.git|node_modules)$/i.test(name);

/** Env files with their editors' copies, and the places where other programs keep keys and logins. */
export const isCredentials = (name: string): boolean =>
  /^\.env(rc)?($|[^a-z])|\.env(~|\.(bak|old|orig))?$|^#\.env|\.(p12|pfx|jks|ppk)$/i.test(name) ||
  /^\.(ssh|gnupg|aws|kube|netrc|pgpass|git-credentials|credentials\.json)$/i.test(name);

/**
 * Whether a path has a place in a backup. Both ends ask, so a restore writes nothing that a backup would not hold. Of
 * state/, only what is named here is taken: the rest has keys, tokens, locks and links to the agents' logins.
 */
export function belongs(file: string): boolean {
  const parts = pathInWorkspace(file).split('/');
  const [top = '', name = ''] = parts;
  if (parts.some((part) => /^\.{0,2}$|\0|\.env$/i.test(part) || isForeign(part))) return false;
  if (isInFolders(file)) return true;
  if (parts.some(isCredentials) || pathInBackup(parts.join('/')) !== file) return false;
  if (top.toLowerCase() !== 'state') return true;
  const isState = /^state\/([^/]+\.jsonl?|watchdog\.tick|journal\.cursor)$/.test(file);
  return file === BRAIN || isArchive(file) || (isState && name.toLowerCase() !== LAST_GOOD_FILE);
}

/** A link in place of one of our own files or folders would lead our later writes elsewhere. */
export const mayBeLink = (file: string): boolean =>
  belongs(file) && (isInFolders(file) || !(/^state\//i.test(file) || FOLDERS.includes(file.toLowerCase())));
