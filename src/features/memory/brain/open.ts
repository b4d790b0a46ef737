import fs from 'node:fs';
import { fault, messageOf, usageError } from '../../../base/errors.ts';
import { makeFolder } from '../../../base/permissions.ts';
import { oneLine } from '../../../base/text.ts';
import { statePath, type Workspace } from '../../../config/workspace.ts';
import { type Database, isCorrupt, loadSqlite } from '../../../ledger/sqlite.ts';
import { type Brain, EXCERPT_LENGTH, type Hit } from './brain.ts';
import { CATALOG_SCHEMA, catalogIn, type PageCatalog } from './catalog.ts';
import { EMBEDDED_SCHEMA, embeddedBrain } from './embedded.ts';
import { gbrainCli } from './gbrain/gbrain.ts';

const brainFile = (workspace: Workspace): string => statePath(workspace, 'brain.db');

/** Only with `create` is a missing state/brain.db made. */
type Access = { create?: boolean; signal?: AbortSignal };

/** A dry run works on a copy in memory. The file keeps SQLite's default journal, so that at rest it is whole. */
async function openDatabase(workspace: Workspace, create: boolean): Promise<Database> {
  const open = await loadSqlite();
  const file = brainFile(workspace);
  if (!fs.existsSync(file)) {
    if (workspace.dryRun || !create) return open(':memory:');
    makeFolder(statePath(workspace));
    // It holds the text of notes that may be private.
    fs.writeFileSync(file, '', { flag: 'a', mode: 0o600 });
  }
  const db = open(file);
  if (!workspace.dryRun) return db;
  try {
    // `serialize` would report a damaged file as a lack of memory.
    return db.pragma('schema_version', { simple: true }) === 0 ? open(':memory:') : open(db.serialize());
  } finally {
    db.close();
  }
}

/** Lends `use` the configured brain, and the catalog of what has been taken into it. */
export async function withBrain<T>(
  workspace: Workspace,
  { create = false, signal }: Access,
  use: (brain: Brain, catalog: PageCatalog) => Promise<T>,
): Promise<T> {
  let db: Database | undefined;
  try {
    db = await openDatabase(workspace, create);
    db.exec(CATALOG_SCHEMA + EMBEDDED_SCHEMA);
    const { command, secrets } = workspace.config.brain?.gbrain ?? {};
    const brain = command ? gbrainCli(command, secrets, workspace, signal) : embeddedBrain(db);
    return await use(brain, catalogIn(db, brain.name));
  } catch (error) {
    if (!isCorrupt(error)) throw error;
    throw fault(
      `${brainFile(workspace)} is damaged (${messageOf(error)}). Restore it, or delete it and run dream-digest --force to take every file in again.`,
    );
  } finally {
    db?.close();
  }
}

/** `filled` is false until a digest has run. The hits are best first, and safe to print or to put in a prompt. */
export function recall(workspace: Workspace, query: string, most: number): Promise<{ hits: Hit[]; filled: boolean }> {
  if (!/[\p{L}\p{N}]/u.test(query)) throw usageError(`A query needs a word or a number, and "${query}" has none.`);
  const safe = (text: string): string => oneLine(workspace.redact(text), 2 * EXCERPT_LENGTH);
  return withBrain(workspace, {}, async (brain, catalog) => ({
    hits: (await brain.search(query, most)).map(({ page, excerpt }) => ({ page: safe(page), excerpt: safe(excerpt) })),
    filled: catalog.checkpoint() !== undefined,
  }));
}
