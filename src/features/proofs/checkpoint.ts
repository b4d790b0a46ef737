// A checkpoint: how long each ledger was and what it held, signed. As text it is a note that survives mail and chat.
import * as z from 'zod/mini';
import { isSignedBy, type SigningKey } from './keys.ts';

export const hex = (bytes = 32) => z.string().check(z.regex(new RegExp(`^[0-9a-f]{${2 * bytes}}$`)));
export const counted = z.int().check(z.positive());

/** A name is one word of the note, and never a path. */
const LEDGER_NAME = /^\w[\w.-]{0,99}\.jsonl$/;
export const ledgerName = z.string().check(z.regex(LEDGER_NAME));

const sealedLedger = z.strictObject({
  file: ledgerName,
  lines: counted,
  /** Of the Merkle tree over those lines. */
  root: hex(),
  /** The hash of the last of them, so that a walk of the chain can be held against it without building the tree. */
  head: hex(),
});

export const checkpointSchema = z.strictObject({
  number: counted,
  at: z.iso.datetime(),
  ledgers: z.array(sealedLedger).check(z.maxLength(1000)),
  /** How many repairs the record has had. A checkpoint need not extend one from before a repair. */
  repairs: z.optional(counted),
  /** The key that signed the checkpoint before, when that was another. */
  formerSigner: z.optional(hex()),
  signer: hex(),
  signature: hex(64),
});

export type SealedLedger = z.output<typeof sealedLedger>;
export type Checkpoint = z.output<typeof checkpointSchema>;
type Unsigned = Omit<Checkpoint, 'signature'>;

/** The bytes that are signed. Every field is in them. */
function bodyOf({ number, at, ledgers, repairs, formerSigner, signer }: Unsigned): string {
  const lines = [
    `loopkeeper-checkpoint-v1 ${number} ${at}`,
    ...ledgers.map(({ file, lines: size, root, head }) => `${file} ${size} ${root} ${head}`),
    ...(repairs ? [`repairs ${repairs}`] : []),
    ...(formerSigner ? [`former-signer ${formerSigner}`] : []),
    `signer ${signer}`,
  ];
  return `${lines.join('\n')}\n`;
}

export function signCheckpoint(content: Omit<Unsigned, 'signer'>, key: SigningKey): Checkpoint {
  const unsigned = { ...content, signer: key.publicKey };
  return { ...unsigned, signature: key.sign(bodyOf(unsigned)) };
}

/** Whether the key that it names signed it. Whose key that is, is another question. */
export const isSigned = (checkpoint: Checkpoint): boolean =>
  isSignedBy(checkpoint.signer, bodyOf(checkpoint), checkpoint.signature);

export const noteOf = (checkpoint: Checkpoint): string => `${bodyOf(checkpoint)}signature ${checkpoint.signature}`;

export const sealedIn = (checkpoint: Checkpoint | undefined, file: string): SealedLedger | undefined =>
  checkpoint?.ledgers.find((ledger) => ledger.file === file);

/** A hash is longer than a line of mail has room for, so it may have been broken anywhere. */
const broken = (bytes = 32): string => `([0-9a-f](?: ?[0-9a-f]){${2 * bytes - 1}})`;

const ROW = new RegExp(String.raw`(\S+\.jsonl) (\d+) ${broken()} ${broken()} `, 'gy');
const NOTE = new RegExp(
  String.raw`^(\d+) (\S+) ((?:\S+\.jsonl \d+ (?:[0-9a-f] ?){127}[0-9a-f] )*)(?:repairs (\d+) )?(?:former-signer ${broken()} )?signer ${broken()} signature ${broken(64)}\b`,
);

const joined = (hash = ''): string => hash.replaceAll(' ', '');

/** Each note in a text, or undefined for one that is not whole. It may have been mailed, quoted or put in JSON. */
export function checkpointNotesIn(text: string): (Checkpoint | undefined)[] {
  return wordsOfMail(text)
    .split('loopkeeper-checkpoint-v1 ')
    .slice(1)
    .map((note) => {
      const [, number, at, rows = '', repairs, formerSigner, signer, signature] = NOTE.exec(note) ?? [];
      const ledgers = [...rows.matchAll(ROW)].map(([, file, lines, root, head]) => ({
        file,
        lines: Number(lines),
        root: joined(root),
        head: joined(head),
      }));
      return checkpointSchema.safeParse({
        number: Number(number),
        at,
        ledgers,
        ...(repairs && { repairs: Number(repairs) }),
        ...(formerSigner && { formerSigner: joined(formerSigner) }),
        signer: joined(signer),
        signature: joined(signature),
      }).data;
    });
}

// A kept checkpoint comes back as a mailer saved it. Its signature is checked afterwards, so the reading can be lenient.
const BASE64_PART = /^content-transfer-encoding: *base64\r?\n(?:.+\r?\n){0,100}\r?\n([a-z\d+/=\r\n]+)/gim;

const SOFT_BREAK = /=\r?\n/g;

/** What stands for white space in quoted-printable, in HTML and in JSON. */
const ENCODED_SPACE = /=(?:09|0A|0D|20|C2=A0)|<\/?[a-z]+(?:[ /][^<>]{0,1000})?>|&(?:nbsp|gt);|\\[nr]/gi;

/** The words of a message, with one space between them, and without its encodings and the marks that quote it. */
const wordsOfMail = (text: string): string =>
  text
    .replace(BASE64_PART, (_part, body) => `${Buffer.from(body, 'base64')}\n`)
    .replace(SOFT_BREAK, '')
    .replace(ENCODED_SPACE, ' ')
    .replace(/[\s>]+/g, ' ');
