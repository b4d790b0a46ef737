import { messageOf, Problem, tryTo, usageError } from '../base/errors.ts';
import { MB, readText, replaceFile } from '../base/files.ts';
import { isRecord, tryJson } from '../base/text.ts';
import type { Features } from './features.ts';
import type { Config } from './schema.ts';

/** Set by the build. */
declare const CONFIG_PARSER: string | undefined;
export const CONFIG_RELEASE = typeof CONFIG_PARSER === 'string' ? CONFIG_PARSER : 'source';

export const LARGEST_CONFIG = MB;

export const LAST_GOOD_FILE = 'last-good-config.json';

type LastGood = { parser: string; source: string; config: Config };

/** For a text that has no settings: without its `null`, and its keys that have no value. */
export const withoutEmptyKeys = (source: string): string =>
  source.replace(/^(?:null|~|\w+:)[^\S\n]*(?:#.*)?\r?$\n?/gm, '');

/** It says nothing at all, which is what `sed … f > f`, `yq` or a save on a full disk can leave. */
export const isBlank = (source: string): boolean =>
  !/^(?!(?:---|\.\.\.)?[^\S\n]*(?:#|$))/m.test(withoutEmptyKeys(source));

/** Whether the settings have gone from a file. Taken at its word, it would lift every limit and silence the notifier. */
export function isLost(source: string | undefined, lastGood: LastGood | undefined): boolean {
  if (lastGood === undefined || source === lastGood.source) return false;
  return (
    source === undefined || (Object.keys(lastGood.config).length > 0 && isBlank(source) && !isBlank(lastGood.source))
  );
}

export const lostConfig = (file: string, source: string | undefined): Problem =>
  usageError(
    `${file} ${source === undefined ? 'is missing' : 'has been emptied'}. "loopkeeper init" puts the last good one back. To have no settings, write {} in it.`,
  );

/** With a `problem`, the file on disk is broken and `config` is the last one that was not. */
type LoadedConfig = { config: Config; source?: string; problem?: string };

/**
 * Loads the config. The last good one is kept beside its text, which makes it both the fallback for a typo and a cache
 * that spares most commands the YAML parser. Values with two readings go to `warn` once for each edit, and not on every tick.
 */
export async function loadConfig(
  file: string,
  lastGoodFile: string,
  features: Features,
  remember: boolean,
  warn?: (doubt: string) => void,
): Promise<LoadedConfig> {
  const lastGood = readLastGood(lastGoodFile);
  const parse = async (source: string): Promise<Config> => {
    if (lastGood?.parser === CONFIG_RELEASE && lastGood.source === source) return lastGood.config;
    return source === '' ? {} : (await import('./parse.ts')).parseConfig(source, file, await features.configSchema());
  };

  try {
    const source = readText(file, LARGEST_CONFIG);
    if (isLost(source, lastGood)) throw lostConfig(file, source);
    const config = await parse(source ?? '');
    if (remember && source !== undefined && config !== lastGood?.config) {
      keepLastGood(lastGoodFile, source, config);
      if (warn && source) {
        const { doubtsIn } = await import('./doubts.ts');
        for (const doubt of doubtsIn(source, file, await features.configSchema())) warn(doubt);
      }
    }
    return { config, source };
  } catch (error) {
    // Our own errors name the file, and so does the system's when it cannot open it.
    const namesFile = error instanceof Problem || (error as NodeJS.ErrnoException).path === file;
    const problem = namesFile ? messageOf(error) : `${file}: ${messageOf(error)}`;
    if (!lastGood) throw usageError(problem);
    // What was good may be so no longer, as when a loop that it names has gone.
    return { config: await parse(lastGood.source).catch(() => lastGood.config), problem };
  }
}

export const keepLastGood = (file: string, source: string, config: Config): void =>
  writeCache(file, { parser: CONFIG_RELEASE, source, config } satisfies LastGood);

export function readLastGood(file: string): LastGood | undefined {
  const data = readCache(file);
  return typeof data?.source === 'string' && isRecord(data.config) ? (data as LastGood) : undefined;
}

/** A small file of ours, or undefined for one that is absent or damaged. */
export function readCache(file: string): Record<string, unknown> | undefined {
  const data = tryJson(tryTo(() => readText(file)) ?? '');
  return isRecord(data) ? data : undefined;
}

export function writeCache(file: string, data: object): void {
  // A workspace that cannot be written can still be read, and a command that must write says so itself.
  tryTo(() => replaceFile(file, JSON.stringify(data), { mode: 0o600 }));
}
