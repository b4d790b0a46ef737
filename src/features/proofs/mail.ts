// A kept checkpoint comes back as a mailer saved it. Its signature is checked afterwards, so the reading can be lenient.

const BASE64_PART = /^content-transfer-encoding: *base64\r?\n(?:.+\r?\n){0,100}\r?\n([a-z\d+/=\r\n]+)/gim;

const SOFT_BREAK = /=\r?\n/g;

/** What stands for white space in quoted-printable, in HTML and in JSON. */
const ENCODED_SPACE = /=(?:09|0A|0D|20|C2=A0)|<\/?[a-z]+(?:[ /][^<>]{0,1000})?>|&(?:nbsp|gt);|\\[nr]/gi;

/** The words of a message, with one space between them, and without its encodings and the marks that quote it. */
export const wordsOfMail = (text: string): string =>
  text
    .replace(BASE64_PART, (_part, body) => `${Buffer.from(body, 'base64')}\n`)
    .replace(SOFT_BREAK, '')
    .replace(ENCODED_SPACE, ' ')
    .replace(/[\s>]+/g, ' ');
