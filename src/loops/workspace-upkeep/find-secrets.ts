// Finding the secrets in a text or a file. It starts from what redaction would mask, and lets ordinary text pass.
import fs from 'node:fs';
import os from 'node:os';
import { parse } from 'dotenv';
import { codeOf } from '../../store/errors.ts';
import { MB, readRange, sizeOf } from '../../store/files.ts';
import { zlib } from '../../store/ledger-file.ts';
import { inline } from '../../store/markdown.ts';
import { redactor, SECRET_NAME, secretValues } from '../../store/redact.ts';
import { LARGEST_ENV, LONG_GAP } from '../../store/secrets.ts';
import { printable } from '../../store/text.ts';
import { resolvePath, secretsPath, type Workspace } from '../../store/workspace.ts';
import { chunksOf } from './copy.ts';
import { isSetting, onlyLooksSecret } from './ordinary.ts';

export const MASK = '[redacted]';

/** Redaction masks nearly any value in `.env`, and so has no need of these. */
const SECRET_HINT = /(?:^|_)(?:AUTH|PW|PWD|PASS\w*|SALT|COOKIE|HOOK|NTFY|HEARTBEAT|PING|SEED|MNEMONIC)(?:_|$)/i;

/** As YAML and .ini files have it, with no quotes. */
const ASSIGNED = /^[ \t-]*[\w.-]{0,60}(?:password|passwd|secret|token|secret_access_key) ?[:=] +(\S{6,})[ \t\r]*$/gim;

/** A secret that is cut by the end of one chunk is whole in the next. */
const OVERLAP = 1 << 14;

const LARGEST_UNPACKED = 256 * MB;

/** As far as it can be read, whatever its encoding, since a job may source it all the same. */
function envFileOf(workspace: Workspace): [string, string][] {
  const file = secretsPath(workspace);
  const text = fs.existsSync(file) ? readRange(file, 0, Math.min(sizeOf(file), LARGEST_ENV)).toString() : '';
  return Object.entries(parse(text.replace(/^[\ufffd\ufeff]+|\0/g, '').replace(LONG_GAP, '\n')));
}

function knownSecrets(workspace: Workspace): string[] {
  const { env, config, home } = workspace;
  const inFile = envFileOf(workspace);
  const urls = `${config.notify?.webhook} ${config.watchdog?.heartbeat}`;
  const inUrls = [...urls.matchAll(/\$\{?(\w+)/g)].map(([, name]) => name);
  const named = [
    ...secretValues(env, os.devNull, config),
    ...secretValues(Object.fromEntries(inFile), os.devNull, config),
  ];
  const candidates = secretValues(env, secretsPath(workspace), config);
  const fromFile = inFile.flatMap(([name, value]) => {
    const hinted = inUrls.includes(name) || (SECRET_HINT.test(name) && candidates.includes(value));
    // Too short for redaction, but no word or number that a note would have by chance.
    const isShort = SECRET_NAME.test(name) && /^(?=.*[a-z])(?=.*[^a-z._/ -])\S{6,7}$/.test(value);
    const password = /:\/\/[^/:@]*:([^/@]{8,})@/.exec(value)?.[1] ?? [];
    return [value.length >= 6 && (hinted || isShort) ? value : [], password].flat();
  });
  // `SSH_KEY=~/.ssh/deploy` says where a secret is.
  const isPlace = (value: string): boolean =>
    /^[~.]*\//.test(value) &&
    isSetting(value) &&
    fs.existsSync(resolvePath(value, home, env).replace(/[^/]*$/, '')) &&
    value.lastIndexOf('/') > 0;
  return [...named, ...fromFile, ...candidates.filter((value) => !isSetting(value))].filter((value) => !isPlace(value));
}

/** A digest, a JSON file or a URL has a value in its own spelling. */
const spellings = (value: string): string[] => [
  value,
  inline(value),
  JSON.stringify(value).slice(1, -1),
  encodeURIComponent(Buffer.from(value).toString()),
  Buffer.from(value, 'latin1').toString(),
];

const maskShapes = redactor([]);

/** What redaction would mask in a line for its shape, less what only looks like a secret. */
function shapedIn(line: string): string[] {
  const [first = '', ...rest] = maskShapes(line).split(MASK);
  let start = first.length;
  return rest.flatMap((kept, i) => {
    const next = i === rest.length - 1 ? line.length - kept.length : line.indexOf(kept, start + 1);
    const end = next < start ? line.length : next;
    const [found, before] = [line.slice(start, end), line.slice(Math.max(0, start - 40), start)];
    start = end + kept.length;
    return /^\[redacted\]\W*$/.test(found) || onlyLooksSecret(found, before) ? [] : found;
  });
}

/** JSON as the texts in it. The keys of our own files name jobs and files, and say nothing of the value beside them. */
function unescaped(json: string, isOurs: boolean): string {
  const apart = isOurs ? json.replace(/(?<!\\)"[:,]\s*"/g, '\n') : json;
  return apart.replace(/\\(["\\/nrt])/g, (_all, letter: string) => ('nrt'.includes(letter) ? '\n' : letter));
}

export type SecretFinder = {
  inText: (text: string) => boolean;
  /** `name` is the file's path in the backup. */
  inFile: (name: string, file: string) => boolean;
  mask: (text: string) => string;
};

export function secretFinder(workspace: Workspace): SecretFinder {
  const values = [...new Set(knownSecrets(workspace).flatMap(spellings))];

  function secretsIn(raw: string, decoded = raw): string[] {
    const text = printable(decoded);
    const assigned = [...text.matchAll(ASSIGNED)].flatMap(([, value = '']) =>
      /^["'[]|^[\p{L}.,-]+$|^[\d.,]+$/u.test(value) || onlyLooksSecret(value, '') ? [] : value,
    );
    return [
      ...values.filter((value) => raw.includes(value) || (text !== raw && text.includes(value))),
      ...assigned,
      ...(maskShapes(text) === text ? [] : text.split('\n').flatMap(shapedIn)),
    ];
  }

  function inChunks(name: string, chunks: Iterable<Buffer>): boolean {
    let carried: Buffer = Buffer.alloc(0);
    for (const chunk of chunks) {
      const bytes = Buffer.concat([carried, chunk]);
      // Without its zeros, UTF-16 can be searched too.
      const text = bytes.toString().replaceAll('\0', '');
      const decoded = /\.jsonl?(\.|$)/.test(name) ? unescaped(text, name.startsWith('state/')) : text;
      if (secretsIn(text, decoded).length > 0) return true;
      const tail = bytes.subarray(-OVERLAP);
      carried = tail.subarray(tail.indexOf('\n') < OVERLAP / 2 ? tail.indexOf('\n') + 1 : 0);
    }
    return false;
  }

  function inFile(name: string, file: string): boolean {
    if (readRange(file, 0, 3).toString('hex') !== '1f8b08') return inChunks(name, chunksOf(file));
    try {
      const lenient = { finishFlush: zlib().constants.Z_SYNC_FLUSH, maxOutputLength: LARGEST_UNPACKED };
      return inChunks(name, [zlib().gunzipSync(fs.readFileSync(file), lenient)]);
    } catch (error) {
      // What cannot be searched may hold anything.
      if (/^(Z_|ERR_(BUFFER|FS_FILE)_TOO_LARGE)/.test(codeOf(error))) return true;
      throw error;
    }
  }

  return {
    inText: (text) => secretsIn(text).length > 0,
    inFile,
    mask: (text) =>
      secretsIn(text)
        .toSorted((a, b) => b.length - a.length)
        .reduce((rest, secret) => rest.replaceAll(secret, MASK), text),
  };
}
