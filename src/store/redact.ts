// Keeping secrets out of ledgers and alerts.
import fs from 'node:fs';
import { parse } from 'dotenv';
import type { Config } from './config/schema.ts';
import type { Env } from './secrets.ts';

export const SECRET_NAME =
  /(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|WEBHOOK)(?:_|$)|(?:PASS|PASSPHRASE|_PWD|_PAT|_DSN)$/i;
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
  /((?:^|\s)(?:-u|--user) +["']?[\w.@-]+:)[^\s"'$]+/g,
  /(hooks\.slack\.com\/\w+\/|discord(?:app)?\.com\/api\/webhooks\/|\/bot(?=\d+:)|hc-ping\.com\/)[\w/:-]+/g,
];

/** A file that cannot be decoded exactly may still be sourced by a job, so this reads whatever it can. */
function valuesIn(file: string): Env {
  try {
    return fs.existsSync(file) ? parse(fs.readFileSync(file)) : {};
  } catch {
    return {};
  }
}

/** The values to mask: those in the env file, and those elsewhere that are named as secrets or look it by their name. */
export function secretValues(env: Env, envFile: string, { jobs = {}, notify, brain }: Config): string[] {
  const named = new Set([...Object.values(jobs), notify, brain?.gbrain].flatMap((user) => user?.secrets ?? []));
  const isSecret = (name: string): boolean => named.has(name) || SECRET_NAME.test(name);
  const elsewhere = [env, ...Object.values(jobs).map((job) => job.env ?? {})].flatMap((each) => Object.entries(each));
  return [
    ...Object.entries(valuesIn(envFile)).filter(([name, value = '']) => isSecret(name) || !PLAIN_WORDS.test(value)),
    ...elsewhere.filter(([name]) => isSecret(name)),
  ].flatMap(([, value = '']) => (value.length >= SHORTEST_SECRET ? [value] : []));
}

/** Masks the given values, and anything shaped like a credential. */
export function redactor(values: readonly string[]): (text: string) => string {
  const longestFirst = values.toSorted((a, b) => b.length - a.length);
  return (text) => {
    const withoutKnown = longestFirst.reduce((rest, value) => rest.replaceAll(value, MASK), text);
    return SECRET_SHAPES.reduce((rest, shape) => rest.replace(shape, `$1${MASK}`), withoutKnown);
  };
}
