// Keeping secrets out of ledgers and alerts.

import type { Config } from '../../config/schema.ts';
import { readBytes, readRange, sizeOf } from '../files.ts';
import { printable, shellWord } from '../text.ts';
import { credentialsIn, MASK, maskCredentials } from './credentials.ts';
import { type Env, LARGEST_ENV, LONG_GAP, parseEnv } from './env-file.ts';

export const SECRET_NAME =
  /(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|WEBHOOK)(?:_|$)|(?:PASS|PASSPHRASE|_PWD|_PW|_PAT|_DSN|_AUTH)$/i;
/** These hold a setting, or say where a secret is. */
const SETTING_NAME = /^(TZ|LANG|HOME|PATH|SHELL)$|_(COUNT|LIMIT|FILE|DIR)$/;
const SHORTEST_SECRET = 8;

/** An env file also holds settings such as `production`, which would otherwise be masked in every message. */
const PLAIN_WORDS = /^[a-z]{1,12}([-_ ][a-z]{1,12})?$/i;

/** A file that cannot be decoded exactly may still be sourced by a job, so this reads whatever it can. */
function valuesIn(file: string): Env {
  try {
    const bytes = sizeOf(file) > LARGEST_ENV ? readRange(file, 0, LARGEST_ENV) : readBytes(file, LARGEST_ENV);
    return bytes ? parseEnv(bytes.toString().replace(LONG_GAP, '\n')) : {};
  } catch {
    return {};
  }
}

/** A long run of letters and digits is a key, whatever its variable is called. */
const isOpaque = (value: string): boolean => /^(?=.*\d)(?=.*[a-z])(?=.*[a-z\d]{16})\w[\w+/=.:-]{19,}$/i.test(value);

/** For a variable that a job declares in the config. */
export const isSecretVariable = (name: string, value: string): boolean =>
  !/^(|[01]|true|false)$/i.test(value) && !SETTING_NAME.test(name) && (SECRET_NAME.test(name) || isOpaque(value));

/** Whoever has one of these URLs can post to it. Each comes with the name that could stand for it in `.env`. */
export function secretUrls({ notify, watchdog }: Config): Map<string, string> {
  const urls = { $NOTIFY_WEBHOOK: notify?.webhook, $WATCHDOG_HEARTBEAT: watchdog?.heartbeat };
  return new Map(Object.entries(urls).flatMap(([name, url]) => (url && !/\$\{?\w/.test(url) ? [[url, name]] : [])));
}

const jobsIn = ({ jobs = {}, spawn }: Config) => [...Object.values(jobs), ...Object.values(spawn?.kinds ?? {})];

/** Every variable that the config names as a secret. */
function secretNames(config: Config): Set<string | undefined> {
  const { policy = {}, notify, brain, equilibrium, experiments, github } = config;
  const users = [
    ...jobsIn(config),
    ...[policy.note, policy.automation, policy.calendar_event].map((rules) => rules?.handler),
    ...Object.values(equilibrium?.dimensions ?? {}),
    ...Object.values(experiments?.metrics ?? {}),
    notify,
    brain?.gbrain,
  ];
  return new Set([...users.flatMap((user) => user?.secrets ?? []), github?.secret]);
}

/** A program may repeat what it was given, with no flag beside it. Our own arguments hold the command after `--`. */
function inCommands(config: Config): string[] {
  const commands = [...[...jobsIn(config), config.notify].map((user) => user?.command ?? []), process.argv.slice(2)];
  const lines = commands.map((command) => (typeof command === 'string' ? command : command.map(shellWord).join(' ')));
  return credentialsIn(lines.join('\n')).filter((value) => !PLAIN_WORDS.test(value));
}

/** The values to mask: those in the env file, and those elsewhere that are named as secrets or look like them. */
export function secretValues(env: Env, envFile: string, config: Config): string[] {
  const named = secretNames(config);
  const isSecret = (name: string): boolean => named.has(name) || (SECRET_NAME.test(name) && !SETTING_NAME.test(name));
  const variables = [
    ...Object.entries(valuesIn(envFile)).filter(
      ([name, value = '']) => isSecret(name) || !(PLAIN_WORDS.test(value) || SETTING_NAME.test(name)),
    ),
    ...Object.entries(env).filter(([name]) => isSecret(name)),
    ...jobsIn(config)
      .flatMap((job) => Object.entries(job.env ?? {}))
      .filter(([name, value]) => isSecretVariable(name, value)),
  ];
  return [
    ...variables.map(([, value = '']) => value),
    ...inCommands(config),
    ...secretUrls(config).keys(),
    /^https?:\/\/([^/:@]+)@/.exec(config.backup?.git ?? '')?.[1] ?? '',
  ].filter((value) => value.length >= SHORTEST_SECRET);
}

/** Masks the given values, and anything shaped like a credential. */
export function redactor(values: readonly string[]): (text: string) => string {
  const longestFirst = values.toSorted((a, b) => b.length - a.length);
  const without = (secrets: readonly string[], text: string): string =>
    secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
  const mask = (text: string): string => maskCredentials(without(longestFirst, text));

  return (text) => {
    const [masked, plain] = [mask(text), printable(text)];
    if (plain === text) return masked;
    // A colour code inside a secret hides it only until the text is shown. The text then loses its codes, and whatever
    // was a secret with them in place is masked as well.
    const shown = mask(plain);
    if (shown === printable(masked)) return masked;
    const secrets = [...longestFirst, ...credentialsIn(text)].map(printable);
    return without(
      secrets.filter(({ length }) => length >= SHORTEST_SECRET),
      shown,
    );
  };
}
