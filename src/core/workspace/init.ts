import fs from 'node:fs';
import path from 'node:path';
import { appendDurably, readBytes, readText, replaceFile } from '../../base/files.ts';
import { packagedFile } from '../../base/own-program.ts';
import { hasChosenGroup, makeFolder, OWNER_ONLY_FOLDER, setAccess } from '../../base/permissions.ts';
import { isLost, LAST_GOOD_FILE, readLastGood, withoutEmptyKeys } from '../../config/load.ts';
import { configPath, MEMORY_FOLDER, statePath } from '../../config/workspace.ts';

/** A copy in the workspace needs no network, and its path holds on every machine and after every upgrade. */
const SCHEMA_COPY = 'state/loopkeeper.schema.json';

const STARTER_CONFIG = `# yaml-language-server: $schema=./${SCHEMA_COPY}
# loopkeeper's settings. Every key is optional, and what you leave out is unlimited.

# timezone: Europe/London
# budget: { dailyUsd: 2 }

jobs:
  # digest:
  #   schedule: "0 7 * * *"
  #   command: claude -p --output-format json < prompts/digest.md
  #   timeoutSeconds: 300
  #   maxRunUsd: 0.50
`;

/** State, logs and reports, secrets, and the kill switch, which a pull must not be able to set or lift. */
const IGNORED = ['/state/', '/.env', '/.auto-disabled*', '/memory/*.bak', '/reports/'];

/** The schema that came with this release, unless the workspace's copy is the same. */
function newerSchema(home: string): string | undefined {
  const shipped = readText(packagedFile('loopkeeper.schema.json'));
  return shipped === readText(path.join(home, SCHEMA_COPY)) ? undefined : shipped;
}

/** The config with its last good settings if it has lost them, or else a start if there is no file. */
function mendedConfig(home: string): string | undefined {
  const source = readBytes(configPath({ home }))?.toString();
  const lastGood = readLastGood(statePath({ home }, LAST_GOOD_FILE));
  if (!lastGood || !isLost(source, lastGood)) return source === undefined ? STARTER_CONFIG : undefined;
  // What is left may be the first lines of the same text, cut off by a full disk.
  return lastGood.source.startsWith(source ?? '')
    ? lastGood.source
    : `${withoutEmptyKeys(source ?? '')}\n${lastGood.source}`;
}

/** An empty folder becomes a new workspace too. One that holds other things, such as a checkout, keeps its mode. */
function makeHome(home: string): void {
  makeFolder(home);
  if (fs.readdirSync(home).length === 0 && !hasChosenGroup(fs.statSync(home))) setAccess(home, OWNER_ONLY_FOLDER);
}

/** Adds whatever a workspace lacks, and overwrites nothing of the operator's. Gives the paths that it made or added to. */
export function initWorkspace(home: string, dryRun: boolean): string[] {
  const ignoreFile = path.join(home, '.gitignore');
  const ignores = readText(ignoreFile) ?? '';
  const missing = IGNORED.filter((line) => !ignores.split('\n').includes(line));
  const lead = ignores === '' || ignores.endsWith('\n') ? '' : '\n';
  const [config, memory] = [configPath({ home }), path.join(home, MEMORY_FOLDER)];
  const settings = mendedConfig(home);
  const [schemaFile, schema] = [path.join(home, SCHEMA_COPY), newerSchema(home)];

  const steps: [file: string, needed: boolean, make: () => void][] = [
    [config, settings !== undefined, () => replaceFile(config, settings ?? '')],
    [ignoreFile, missing.length > 0, () => appendDurably(ignoreFile, `${lead}${missing.join('\n')}\n`)],
    [memory, !fs.existsSync(memory), () => makeFolder(memory)],
    [schemaFile, schema !== undefined, () => replaceFile(schemaFile, schema ?? '')],
  ];
  const needed = steps.filter(([, isNeeded]) => isNeeded);
  if (!dryRun) {
    makeHome(home);
    for (const [, , make] of needed) make();
  }
  return needed.map(([file]) => file);
}
