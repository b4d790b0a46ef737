// A command's trailing redirections as output settings, so that both the file and the run log are filled.
import path from 'node:path';
import { pathIn, type Token, tokenize } from '../../../base/shell.ts';
import type { JobConfig } from '../../../config/schema.ts';
import type { Variables } from './syntax.ts';

type Outputs = Pick<JobConfig, 'stdoutFile' | 'stderrFile' | 'overwriteOutput'>;

type Lifted = { command: string; outputs: Outputs; note?: string };

type Target = { file: string; append: boolean };

const NOWHERE = '/dev/null';

/** Where the two streams end up, or undefined for redirections that the settings cannot say. */
function follow(pairs: [Token, Token][], variables: Variables, isBash: boolean) {
  const streams: { 1?: Target; 2?: Target } = {};
  const opened: Target[] = [];
  for (const [{ text: sign }, { text: word }] of pairs) {
    if (sign === '2>&' && word === '1') {
      streams[2] = streams[1];
      continue;
    }
    // To sh, &> puts the command in the background.
    const [, which, arrows] = (isBash ? /^([12&]?)(>>?)$/ : /^([12]?)(>>?)$/).exec(sign) ?? [];
    const file = pathIn(word, variables);
    if (!arrows || file === undefined || (/^\/(dev|proc)\//.test(file) && file !== NOWHERE)) return undefined;
    const target = { file, append: arrows === '>>' };
    opened.push(target);
    if (which !== '2') streams[1] = target;
    if (which === '2' || which === '&') streams[2] = target;
  }
  // The shell also opens a file that a later redirection replaces, and opens twice one that is named twice.
  const files = opened.filter(({ file }) => file !== NOWHERE);
  const isReplaced = opened.some((target) => target !== streams[1] && target !== streams[2]);
  return isReplaced || files.some(({ file, append }, i) => !append && file === files[i + 1]?.file)
    ? undefined
    : streams;
}

/** Whether a redirection after these tokens is of all of them. After `a && b` or `a | b` it is b's alone. */
function isOneCommand(tokens: readonly Token[]): boolean {
  let depth = 0;
  return tokens.every(({ kind, text }, i) => {
    const startsCommand = i === 0 || tokens[i - 1]?.kind === 'operator';
    if (text === '(' || (text === '{' && startsCommand)) depth++;
    else if (text === ')' || (text === '}' && startsCommand)) depth--;
    else if (depth === 0) return kind === 'word' || text === '<';
    return true;
  });
}

/** What cannot be moved without changing what the files get stays in the command, where it still works. */
export function liftRedirects(command: string, variables: Variables, shell: string): Lifted {
  const tokens = (/(^|\/)(ba|da|z|k|a)?sh$/.test(shell) && tokenize(command)) || [];
  let end = tokens.length;
  while (end > 2 && tokens[end - 2]?.kind === 'redirect' && tokens[end - 1]?.kind === 'word') end -= 2;
  const tail = tokens.slice(end).flatMap((sign, i, all) => (i % 2 ? [] : [[sign, all[i + 1]] as [Token, Token]]));
  const [inputs, pairs] = [tail.filter(([{ text }]) => text === '<'), tail.filter(([{ text }]) => text !== '<')];
  if (pairs.length === 0) return { command, outputs: {} };
  const stays = {
    command,
    outputs: {},
    note: 'its redirection stays in the command, so the run log will lack that output',
  };

  const settled = Object.entries(variables).filter(([name]) => !command.includes(`${name}=`));
  const known = Object.fromEntries(settled);
  const startsWithCd = tokens[0]?.text === 'cd' && tokens[2]?.text === '&&';
  const body = tokens.slice(startsWithCd ? 3 : 0, end);
  const streams = follow(pairs, known, /(ba|z)sh$/.test(shell));
  if (!streams || body[0] === undefined || body[0].kind === 'redirect' || !isOneCommand(body)) return stays;

  const files = [streams[1], streams[2]].flatMap((target) => (target && target.file !== NOWHERE ? [target] : []));
  const overwrite = files.some(({ append }) => !append);
  if (overwrite && files.some(({ append }) => append)) return stays;

  // We open the file before the line starts. The shell first changes folder, expands the words and opens the input,
  // any of which may fail, or read the file.
  const rest = [command.slice(0, tokens[end - 1]?.end), ...inputs.map(([, { text }]) => `< ${text}`)].join(' ');
  if (overwrite && (startsWithCd || /[`<*?[]|\$[({]/.test(rest))) return stays;
  // We also fill it a moment later than the command would, too late for one that goes on to read it.
  if (files.some(({ file }) => body.some(({ text }) => text.split(/[^\w.+-]+/).includes(path.basename(file)))))
    return stays;

  const isRooted = (file: string): boolean => /^[~/]/.test(file);
  const folder = startsWithCd ? pathIn(tokens[1]?.text ?? '', known) : '.';
  const isSure = folder !== undefined && !(startsWithCd && known.CDPATH && !isRooted(folder));
  if (!isSure && !files.every(({ file }) => isRooted(file))) return stays;
  const place = (target?: Target): string | undefined =>
    target && (isRooted(target.file) || folder === '.' ? target.file : `${folder}${path.sep}${target.file}`);
  // After a link to a folder, `..` is not the folder that the path shows.
  if (files.some((target) => place(target)?.includes('/../'))) return stays;

  return {
    command: rest,
    outputs: { stdoutFile: place(streams[1]), stderrFile: place(streams[2]), overwriteOutput: overwrite || undefined },
  };
}
