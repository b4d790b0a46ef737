import fs from 'node:fs';
import path from 'node:path';
import { appendDurably, readText } from './files.ts';
import { configPath } from './workspace.ts';

const STARTER_CONFIG = `# loopkeeper's settings. Every key is optional, and what you leave out is unlimited.

# timezone: Europe/London
# budget: { dailyUsd: 2 }

jobs:
  # digest:
  #   schedule: "0 7 * * *"
  #   command: claude -p --output-format json < prompts/digest.md
  #   timeoutSeconds: 300
  #   maxRunUsd: 0.50
`;

/** State and logs, secrets, and the kill switch, which a pull must not be able to set or lift. */
const IGNORED = ['/state/', '/.env', '/.auto-disabled*', '/memory/*.bak'];

/** Adds whatever a workspace lacks and overwrites nothing. Gives the paths that it made or added to. */
export function initWorkspace(home: string, dryRun: boolean): string[] {
  const ignoreFile = path.join(home, '.gitignore');
  const ignores = readText(ignoreFile) ?? '';
  const missing = IGNORED.filter((line) => !ignores.split('\n').includes(line));
  const lead = ignores === '' || ignores.endsWith('\n') ? '' : '\n';
  const [config, memory] = [configPath({ home }), path.join(home, 'memory')];

  const steps: [file: string, needed: boolean, make: () => void][] = [
    [config, !fs.existsSync(config), () => appendDurably(config, STARTER_CONFIG)],
    [ignoreFile, missing.length > 0, () => appendDurably(ignoreFile, `${lead}${missing.join('\n')}\n`)],
    [memory, !fs.existsSync(memory), () => fs.mkdirSync(memory, { recursive: true })],
  ];
  const needed = steps.filter(([, isNeeded]) => isNeeded);
  if (!dryRun) for (const [, , make] of needed) make();
  return needed.map(([file]) => file);
}
