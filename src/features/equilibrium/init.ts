import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../../base/errors.ts';
import { appendDurably, makePrivate, readText } from '../../base/files.ts';
import { editConfig } from '../../config/edit/edit.ts';
import { CONFIG_FILE, requireGoodConfig } from '../../config/workspace.ts';
import { today } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Guard } from './controls.ts';
import { dimensionsOf } from './dimensions.ts';
import { exampleSignals, STARTER_DIMENSIONS } from './starter.ts';

const IGNORED = '/signals/';

/** `examples` are the made-up inputs that were written, relative to the workspace. */
type Started = { dimensions: string[]; examples: string[] };

/** Declares the starter dimensions. It overwrites nothing, and adds no equilibrium gate. */
export async function initEquilibrium(store: Store, guard: Guard, { examples = true } = {}): Promise<Started> {
  const schema = await store.features.configSchema();
  guard(store);
  requireGoodConfig(store);
  if (dimensionsOf(store.config).length > 0) {
    throw refusal(`${CONFIG_FILE} already declares dimensions, so nothing was changed.`);
  }
  editConfig(store, [{ path: ['equilibrium', 'dimensions'], value: STARTER_DIMENSIONS }], schema);
  const inHome = (file: string): string => path.join(store.home, file);
  const files = Object.entries(examples ? exampleSignals(today(store)) : {}).filter(
    ([file]) => !fs.existsSync(inHome(file)),
  );
  if (!store.dryRun) {
    ignoreSignals(inHome('.gitignore'));
    for (const [file, text] of files) {
      makePrivate(inHome(file));
      appendDurably(inHome(file), text);
    }
  }
  return { dimensions: Object.keys(STARTER_DIMENSIONS), examples: files.map(([file]) => file) };
}

/** A workspace is often a repository, and real inputs will take the place of the examples. */
function ignoreSignals(file: string): void {
  const ignores = readText(file) ?? '';
  if (!ignores.split('\n').includes(IGNORED)) appendDurably(file, `${/[^\n]$/.test(ignores) ? '\n' : ''}${IGNORED}\n`);
}
