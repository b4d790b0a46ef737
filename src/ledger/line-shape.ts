// Recognises a well-formed ledger line without building its value, which is most of what parsing costs.
// It accepts only what `parseLine` would. Whatever it does not recognise, such as deep nesting, is left to that.
// Without it, `verify` takes over twice as long, and misses its target in docs/speed.md.

const PLAIN = String.raw`[^"\\\x00-\x1f]*`;
const STRING = String.raw`"${PLAIN}(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})${PLAIN})*"`;
const SCALAR = String.raw`${STRING}|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null`;

/** A JSON value without spaces, nested at most `depth` deep. Each member is followed by the end, or by a comma and more. */
function value(depth: number): string {
  if (depth === 0) return `(?:${SCALAR})`;
  const inner = value(depth - 1);
  return String.raw`(?:${SCALAR}|\{(?:${STRING}:${inner}(?:,(?=")|(?=\})))*\}|\[(?:${inner}(?:,(?!\])|(?=\])))*\])`;
}

const TIME = String.raw`\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}Z`;

/** A key given twice would take its second value. */
const OWN_KEY = String.raw`"(?!(?:v|seq|ts|type|prev)")\w+"`;

/** All of a line between its `seq` and the value of its `prev`. */
const MIDDLE = new RegExp(`,"ts":"${TIME}","type":"${PLAIN}",(?:${OWN_KEY}:${value(3)},)*"prev":"`, 'y');

const LEAD = '{"v":1,"seq":';
const PREV_AND_END = 64 + '"}'.length;

/** The pattern's stack grows with the line. */
const LONGEST = 1 << 16;

/** Whether `text`, from `start` to the newline at `end`, is surely a whole line with this `seq` and `prev`. */
export function isPlainly(text: string, start: number, end: number, seq: number, prev: string): boolean {
  if (end - start > LONGEST) return false;
  const lead = LEAD + seq;
  MIDDLE.lastIndex = start + lead.length;
  return (
    text.slice(start, start + lead.length) === lead &&
    MIDDLE.test(text) &&
    MIDDLE.lastIndex === end - PREV_AND_END &&
    text.slice(end - PREV_AND_END, end - 2) === prev &&
    text.startsWith('"}', end - 2)
  );
}
