// Values that are valid, and yet may not say what their writer meant. Each keeps its reading, since jobs may be running
// on it, and the operator is told of the other.
import { hoursText } from '../base/format.ts';
import { oneLine } from '../base/text.ts';
import { readScalar } from './read-value.ts';
import { isCommand, type PlacedScalar, readYaml, restOfLine, scalarsIn } from './read-yaml.ts';
import type { Shape } from './shape.ts';
import { hours } from './values.ts';

const NOON = 12 * 60;

/** A comment has a space after its #, or stands well apart. `issue #12` and `COLOUR: #fff` do neither. */
function cutAtHash({ form, node, end, within }: PlacedScalar, source: string): string | undefined {
  // Such a value may hold any words, so nothing in it shows that some were lost.
  const isFreeText = isCommand(form) || ['text', 'anyText', 'pattern'].includes(form.type);
  const lost = /^(?::[ \t]+| )(#[^\s#].*)/.exec(restOfLine(source, end))?.[1];
  if (!isFreeText || node?.type !== 'PLAIN' || lost === undefined) return undefined;
  // Quotes around a whole command would only leave it to the shell to drop the same words.
  const quoted = isCommand(form) && within !== 'list' ? 'the argument that holds the #' : 'the value';
  return `stops before "${oneLine(lost, 40)}", which is read as a comment. To keep that, put quotes around ${quoted}. If it is a comment, put a space after the #.`;
}

/** `9-5` is a working day to most people, and twenty hours on a 24-hour clock. `22-6` and `9-05` have one reading. */
function twelveHourClock({ form, node }: PlacedScalar): string | undefined {
  const given = String(node?.value);
  if (form.type !== 'hours' || !/[-–]\s*[1-9][\d:]*$/.test(given)) return undefined;
  const read = readScalar(hours, given).value;
  if (!read || read.to > read.from || read.from >= NOON + 60 || read.to >= NOON) return undefined;
  const byDay = hoursText({ from: read.from, to: read.to + NOON });
  return `is read as ${hoursText(read)}, across midnight. Write that, or ${byDay} if it ends in the afternoon.`;
}

function lostValue({ path, node, within }: PlacedScalar): string | undefined {
  if (path.at(-1) === 'cwd' && node?.type === 'PLAIN' && node.source === '~')
    return 'is not set, since a bare ~ means no value. For your home folder, write "~".';
  if (node === null && within === 'braces')
    return 'has no value. Between braces a comma ends a value, so put quotes around one that holds a comma.';
  return undefined;
}

const PATH_KEYS = ['cwd', 'stdoutFile', 'stderrFile', 'usageFile', 'mustUpdate'];

function unexpandedPath({ path, node }: PlacedScalar): string | undefined {
  const isPath = PATH_KEYS.includes(path.at(-1) ?? '') && path.at(-2) !== 'env';
  const [found] = (isPath && /\$\(.*\)|`.*`|\$\{?[a-z_]\w*\}?/i.exec(String(node?.value))) || [];
  if (!found) return undefined;
  const advice = /^\$\{?HOME\b/.test(found)
    ? 'Write ~ for your home.'
    : "A name that changes belongs in the job's command.";
  return `is taken as it is written, with no shell to fill in ${oneLine(found, 40)}. ${advice}`;
}

/** As `file:line: cause`. The text must be sound YAML. */
export function doubtsIn(source: string, file: string, shape: Shape): string[] {
  const { document, at } = readYaml(source, file, shape);
  return scalarsIn(document, shape).flatMap((scalar) => {
    const doubt = cutAtHash(scalar, source) ?? twelveHourClock(scalar) ?? lostValue(scalar) ?? unexpandedPath(scalar);
    return doubt ? `${at(scalar.end)}: ${oneLine(scalar.path.join('.'))} ${doubt}` : [];
  });
}
