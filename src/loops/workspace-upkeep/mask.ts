// Keeping secrets out of a backup. It leaves the machine, so this goes further than the ledgers' redaction.
import { isUtf8 } from 'node:buffer';
import { isPair, isScalar, visit } from 'yaml';
import { readYaml } from '../../store/config/parse.ts';
import type { Config } from '../../store/config/schema.ts';
import { splice } from '../../store/config/splice.ts';
import { redactor, SECRET_NAME, secretValues } from '../../store/redact.ts';
import { tryJson } from '../../store/text.ts';
import { CONFIG_FILE, secretsPath, type Workspace } from '../../store/workspace.ts';

const MASK = '[redacted]';
const SHORTEST_SOUGHT = 8;

export type Masker = { values: string[]; mask: (text: string) => string };

/** `masked` counts the places. */
export type Masked = { bytes: Buffer; masked: number };

/** A long run of letters and digits is a key, whatever its variable is called. */
const isOpaque = (value: string): boolean => /^(?=.*\d)(?=.*[a-z])(?=.*[a-z\d]{16})\w[\w+/=.:-]{19,}$/i.test(value);

const isSecretVariable = (name: string, value: string): boolean =>
  !/^(|[01]|true|false)$/i.test(value) && (SECRET_NAME.test(name) || isOpaque(value));

/** Whoever has one of these URLs can post to it. Each gives way to a name in .env, which keeps the config valid. */
function secretUrls({ notify, watchdog }: Config): Map<string, string> {
  const urls = { $NOTIFY_WEBHOOK: notify?.webhook, $WATCHDOG_HEARTBEAT: watchdog?.heartbeat };
  return new Map(Object.entries(urls).flatMap(([name, url]) => (url && !/\$\{?\w/.test(url) ? [[url, name]] : [])));
}

export function maskerFor(workspace: Workspace): Masker {
  const { config, env } = workspace;
  const variables = Object.values(config.jobs ?? {}).flatMap((job) => Object.entries(job.env ?? {}));
  const values = [
    ...secretValues(env, secretsPath(workspace), config),
    ...variables.flatMap(([name, value]) => (isSecretVariable(name, value) ? [value] : [])),
    ...secretUrls(config).keys(),
    /^https?:\/\/([^/:@]+)@/.exec(config.backup?.git ?? '')?.[1] ?? '',
  ].filter((value) => value.length >= SHORTEST_SOUGHT);
  return { values, mask: redactor(values) };
}

export const masksAdded = (before: string, after: string): number =>
  before === after ? 0 : Math.max(1, after.split(MASK).length - before.split(MASK).length);

/** Masks each value as a value, so that the text is still the same config, with its comments and layout. */
export function maskConfig(source: string, config: Config, { mask }: Masker): Masked {
  const urls = secretUrls(config);
  const edits: { start: number; end: number; text: string }[] = [];
  let done = 0;
  let previous = '';
  /** What lies between values: punctuation, and comments, in which an old setting may linger. */
  const maskUpTo = (end: number): void => {
    const gap = source.slice(done, end);
    const text = gap.replace(/#.*/g, (comment) =>
      mask(comment).replace(/^(#\s*([\w-]+): +)(?!["']?\$)\S+/, (whole, lead, name) =>
        SECRET_NAME.test(name) || name === 'heartbeat' ? lead + MASK : whole,
      ),
    );
    if (text !== gap) edits.push({ start: done, end, text });
  };
  visit(readYaml(source, CONFIG_FILE).document, {
    Scalar(role, { value, range }, ancestors) {
      if (typeof value !== 'string' || !range) return;
      const [start, end] = range;
      maskUpTo(start);
      done = end;
      if (role === 'key') return;
      const keys = ancestors.flatMap((node) => (isPair(node) && isScalar(node.key) ? [String(node.key.value)] : []));
      const isSecret = keys[2] === 'env' && isSecretVariable(keys.at(-1) ?? '', value);
      const followsFlag =
        /^--[\w-]*(key|token|secret|password)$/i.test(previous) && typeof role === 'number' && role > 0;
      previous = value;
      const safe = urls.get(value.trim()) ?? (isSecret || followsFlag ? MASK : mask(value));
      // A block of text ends with its last line's newline.
      if (safe !== value)
        edits.push({ start, end, text: JSON.stringify(safe) + (source[end - 1] === '\n' ? '\n' : '') });
    },
  });
  maskUpTo(source.length);
  const text = edits.reduceRight((rest, edit) => splice(rest, edit.start, edit.end, edit.text), source);
  return { bytes: Buffer.from(text), masked: edits.length };
}

/** A file without its secrets. Undefined for one that holds a secret and is not text, which masking would ruin. */
export function maskFile(name: string, bytes: Buffer, { mask }: Masker): Masked | undefined {
  const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
  const text = bytes.toString(encoding);
  if (bytes.includes(0)) {
    // Without its zeros, UTF-16 can be searched too.
    const letters = text.replaceAll('\0', '');
    return mask(letters) === letters ? { bytes, masked: 0 } : undefined;
  }
  const data = name.endsWith('.json') ? tryJson(text) : undefined;
  // In JSON, a mask over the raw text could swallow the backslash of an escape.
  const [before, after] =
    data === undefined
      ? [text, mask(text)]
      : [
          JSON.stringify(data),
          JSON.stringify(data, (key, value) => (typeof value === 'string' ? maskField(key, value, mask) : value)),
        ];
  return { bytes: before === after ? bytes : Buffer.from(after, encoding), masked: masksAdded(before, after) };
}

const maskField = (key: string, value: string, mask: Masker['mask']): string =>
  value !== '' && /(api[_-]?key|token|secret|password|passwd)$/i.test(key) ? MASK : mask(value);
