// Keeping secrets out of ledgers and alerts.

import type { Config } from './config/schema.ts';
import { readBytes, readRange, sizeOf } from './files.ts';
import { type Env, LARGEST_ENV, LONG_GAP, parseEnv } from './secrets.ts';
import { printable } from './text.ts';

export const SECRET_NAME =
  /(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|WEBHOOK)(?:_|$)|(?:PASS|PASSPHRASE|_PWD|_PAT|_DSN)$/i;
/** These hold a setting, or say where a secret is. */
const SETTING_NAME = /^(TZ|LANG|HOME|PATH|SHELL)$|_(COUNT|LIMIT|FILE|DIR)$/;
const SHORTEST_SECRET = 8;
const MASK = '[redacted]';

/** An env file also holds settings such as `production`, which would otherwise be masked in every message. */
const PLAIN_WORDS = /^[a-z]{1,12}([-_ ][a-z]{1,12})?$/i;

/** Where a pattern has a group, that part is kept. */
const SECRET_SHAPES = [
  /()\b(?:sk-[\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|xox[a-z]-[\w-]{10,}|AKIA[A-Z0-9]{16}|AIza[\w-]{30,})/g,
  /()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}/g,
  /()-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?/g,
  /(\b(?:Bearer|Authorization: (?:Basic|token)) +)[\w.~+/=-]{12,}/gi,
  /(:\/\/[^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)/g,
  /((?:api[_-]?key|token|secret|password|passwd)(?:=["']?|["']?: ?["']|(?<=api[_-]?key): ))[^\s"'&$]{6,}/gi,
  /(--[\w-]{0,30}(?:api-?key|token|secret|password) +["']?)[^\s"'$-][^\s"']*/gi,
  /((?:^|\s)(?:-u|--user) +["']?(?!\d+:\d+\b)[\w.@-]+:)[^\s"'$]+/g,
  /(hooks\.slack\.com\/\w+\/|discord(?:app)?\.com\/api\/webhooks\/|\/bot(?=\d+:)|hc-ping\.com\/)[\w/:-]+/g,
];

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
    ...secretUrls(config).keys(),
    /^https?:\/\/([^/:@]+)@/.exec(config.backup?.git ?? '')?.[1] ?? '',
  ].filter((value) => value.length >= SHORTEST_SECRET);
}

/** Masks the given values, and anything shaped like a credential. */
export function redactor(values: readonly string[]): (text: string) => string {
  const longestFirst = values.toSorted((a, b) => b.length - a.length);
  const without = (secrets: readonly string[], text: string): string =>
    secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
  const mask = (text: string): string =>
    SECRET_SHAPES.reduce((rest, shape) => rest.replace(shape, `$1${MASK}`), without(longestFirst, text));

  return (text) => {
    const [masked, plain] = [mask(text), printable(text)];
    if (plain === text) return masked;
    // A colour code inside a secret hides it only until the text is shown. The text then loses its codes, and whatever
    // was a secret with them in place is masked as well.
    const shown = mask(plain);
    if (shown === printable(masked)) return masked;
    const shaped = SECRET_SHAPES.flatMap((shape) =>
      [...text.matchAll(shape)].map(([all, kept = '']) => all.slice(kept.length)),
    );
    const secrets = [...longestFirst, ...shaped].map(printable);
    return without(
      secrets.filter(({ length }) => length >= SHORTEST_SECRET),
      shown,
    );
  };
}
