import { parseEnv } from 'node:util';
import { readText } from './files.ts';

export type Env = Readonly<Record<string, string | undefined>>;

/** The workspace's `.env` file. */
export function readSecrets(file: string): Env {
  return parseEnv(readText(file) ?? '') as Env;
}

const SECRET_NAME = /(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|WEBHOOK)(?:_|$)/i;
const SHORTEST_SECRET = 8;
const MASK = '[redacted]';

/** Where a pattern has a group, that part is kept. */
const SECRET_SHAPES = [
  /()\b(?:sk-[\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|xox[a-z]-[\w-]{10,}|AKIA[A-Z0-9]{16}|AIza[\w-]{30,})/g,
  /()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}/g,
  /()-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?/g,
  /(\b(?:Bearer|Authorization: Basic) +)[\w.~+/=-]{12,}/gi,
  /(:\/\/[^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)/g,
  /((?:api[_-]?key|token|secret|password|passwd)(?:=["']?|["']?: ?["']|(?<=api[_-]?key): ))[^\s"'&$]{6,}/gi,
];

/** Masks the env file's values, the environment's secret-looking ones, and anything shaped like a credential. */
export function redactor(env: Env, secrets: Env): (text: string) => string {
  const known = [
    ...Object.values(secrets),
    ...Object.keys(env).flatMap((name) => (SECRET_NAME.test(name) ? [env[name]] : [])),
  ]
    .filter((value): value is string => value !== undefined && value.length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length);
  return (text) => {
    const withoutKnown = known.reduce((rest, value) => rest.replaceAll(value, MASK), text);
    return SECRET_SHAPES.reduce((rest, shape) => rest.replace(shape, `$1${MASK}`), withoutKnown);
  };
}
