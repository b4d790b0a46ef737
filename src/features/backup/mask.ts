// A copy of the config without its secrets, which stands in for it where the config itself may not go.
import { isPair, isScalar, isSeq, visit } from 'yaml';
import { MASK } from '../../base/secrets/credentials.ts';
import { isSecretVariable, SECRET_NAME } from '../../base/secrets/redact.ts';
import { shellWord } from '../../base/text.ts';
import { splice } from '../../config/edit/splice.ts';
import { readYaml } from '../../config/read-yaml.ts';
import type { Config } from '../../config/schema.ts';
import { secretUrls } from '../../config/secrets.ts';
import type { Shape } from '../../config/shape.ts';
import { CONFIG_FILE } from '../../config/workspace.ts';
import { isSetting } from './ordinary.ts';

/** `masked` counts the places. */
type Masked = { bytes: Buffer; masked: number };

/** The settings that take free text. Any other is a number, a name or a path, which a mask would only break. */
const FREE_TEXT = ['env', 'command', 'check', 'undo', 'output', 'webhook', 'heartbeat', 'git', 'baseUrl'];

/** Masks each value as a value, so that the text is still the same config, with its comments and layout. */
export function maskConfig(source: string, shape: Shape, config: Config, mask: (text: string) => string): Masked {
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
  visit(readYaml(source, CONFIG_FILE, shape).document, {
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
        /^--[\w-]*(key|token|secret|password)$/i.test(previous) &&
        typeof role === 'number' &&
        role > 0 &&
        !/^[$-]/.test(value) &&
        !isSetting(value);
      previous = value;
      // In a list such as `[sshpass, -p, x]`, only the words around it show that one is a password.
      const list = ancestors.at(-1);
      const words = isSeq(list) ? list.items.map((item) => shellWord(String(item))) : [];
      const isInCommand =
        typeof role === 'number' &&
        mask(value) === value &&
        !mask(words.slice(0, role + 1).join(' ')).endsWith(words[role] ?? '');
      const masked = isSecret || followsFlag || isInCommand ? MASK : mask(value);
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
