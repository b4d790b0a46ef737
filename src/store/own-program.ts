import fs from 'node:fs';
import path from 'node:path';

/** Node and one of our launchers, both by full path, since cron's PATH is unlikely to hold either. */
export function ownProgram(name: string): [node: string, launcher: string] {
  const launchers = path.dirname(fs.realpathSync(process.argv[1] ?? '.'));
  return [process.execPath, path.join(launchers, `${name}.cjs`)];
}
