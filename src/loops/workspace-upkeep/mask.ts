// Keeping secrets out of a backup. It leaves the machine, so this goes further than the ledgers' redaction.
import { isUtf8 } from 'node:buffer';
import { isPair, isScalar, visit } from 'yaml';
import { readYaml } from '../../store/config/read-yaml.ts';
import type { Config } from '../../store/config/schema.ts';
import { splice } from '../../store/config/splice.ts';
import { inline } from '../../store/markdown.ts';
import { isSecretVariable, redactor, SECRET_NAME, secretUrls, secretValues } from '../../store/redact.ts';
import { tryJson } from '../../store/text.ts';
import { CONFIG_FILE, secretsPath, type Workspace } from '../../store/workspace.ts';

const MASK = '[redacted]';

export type Masker = { values: string[]; mask: (text: string) => string };

/** `masked` counts the places. */
export type Masked = { bytes: Buffer; masked: number };

/** The settings that take free text. Any other is a number, a name or a path, which a mask would only break. */
const FREE_TEXT = ['env', 'command', 'check', 'undo', 'output', 'webhook', 'heartbeat', 'git', 'baseUrl'];

/** A digest may have quoted a value, in its own spelling, before that became a secret. */
export function maskerFor(workspace: Workspace): Masker {
  const spellings = (value: string): string[] => [value, inline(value), JSON.stringify(value).slice(1, -1)];
  const values = [...new Set(secretValues(workspace.env, secretsPath(workspace), workspace.config).flatMap(spellings))];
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
      if (!keys.some((key) => FREE_TEXT.includes(key))) return;
      const isSecret = keys.at(-2) === 'env' && isSecretVariable(keys.at(-1) ?? '', value);
      const followsFlag =
        /^--[\w-]*(key|token|secret|password)$/i.test(previous) && typeof role === 'number' && role > 0;
      previous = value;
      const masked = isSecret || followsFlag ? MASK : mask(value);
      // A URL gives way to a name in .env, which keeps the config valid.
      const safe =
        urls.get(value.trim()) ?? (keys.at(-1) === 'baseUrl' && masked !== value ? '$MODEL_BASE_URL' : masked);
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
          JSON.stringify(data, (key, value) =>
            typeof value === 'string' ? maskField(name.startsWith('state/') ? '' : key, value, mask) : value,
          ),
        ];
  return { bytes: before === after ? bytes : Buffer.from(after, encoding), masked: masksAdded(before, after) };
}

/** Our own files are given no `key`: theirs are the names of jobs and files, and say nothing of the value. */
const maskField = (key: string, value: string, mask: Masker['mask']): string =>
  value !== '' && /(api[_-]?key|token|secret|password|passwd)$/i.test(key) ? MASK : mask(value);
