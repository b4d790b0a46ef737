// A command's trailing redirections as output settings, so that both the file and the run log are filled.
import path from 'node:path';
import type { JobConfig } from '../../../store/config/schema.ts';
import { pathIn, type Token, tokenize } from '../shell.ts';
import type { Variables } from '../syntax.ts';

type Outputs = Pick<JobConfig, 'stdoutFile' | 'stderrFile' | 'overwriteOutput'>;

type Lifted = { command: string; outputs: Outputs; note?: string };

type Target = { file: string; append: boolean };

const NOWHERE = '/dev/null';

/** Where the two streams end up, or undefined for redirections that the settings cannot say. */
function follow(pairs: [Token, Token][], variables: Variables, isBash: boolean) {
  const streams: { 1?: Target; 2?: Target } = {};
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
    if (which !== '2') streams[1] = target;
    if (which === '2' || which === '&') streams[2] = target;
  }
  return streams;
}

function outerOperators(tokens: readonly Token[]): string[] {
  let depth = 0;
  return tokens.flatMap(({ kind, text }) => {
    if (kind !== 'operator') return [];
    depth += Number(text === '(') - Number(text === ')');
    return depth === 0 && text !== ')' ? [text] : [];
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
  if (!streams || body.some(({ kind, text }) => kind === 'redirect' && text.includes('>&'))) return stays;

  const files = [streams[1], streams[2]].flatMap((target) => (target && target.file !== NOWHERE ? [target] : []));
  const overwrite = files.some(({ append }) => !append);
  if (overwrite && files.some(({ append }) => append)) return stays;

  // After `a && b`, the redirection is b's alone. A log can take a's output too; a file of data cannot.
  const operators = outerOperators(body);
  const isLog = files.length === 2 && streams[1] === streams[2] && !overwrite;
  if (operators.length > 0 && (!isLog || operators.some((sign) => sign === '||' || sign === '&'))) return stays;

  // We open the file before the line starts, and the shell opens it only after the earlier commands.
  const preparesFile = ({ text }: Token): boolean =>
    /(^|\/)(mkdir|mv|rm|umask|install|logrotate|savelog)$/.test(text) ||
    files.some(({ file }) => text.includes(path.basename(file)));
  if (operators.length > 0 && body.some(preparesFile)) return stays;

  const changesFolder = body.some(({ text }) => text === 'cd' || text === 'pushd');
  const folder = changesFolder ? undefined : startsWithCd ? pathIn(tokens[1]?.text ?? '', known) : '.';
  const isRooted = (file: string): boolean => /^[~/]/.test(file);
  if (folder === undefined && !files.every(({ file }) => isRooted(file))) return stays;
  const place = (target?: Target): string | undefined =>
    target && (isRooted(target.file) || folder === '.' ? target.file : `${folder}${path.sep}${target.file}`);

  return {
    command: [command.slice(0, tokens[end - 1]?.end), ...inputs.map(([, { text }]) => `< ${text}`)].join(' '),
    outputs: { stdoutFile: place(streams[1]), stderrFile: place(streams[2]), overwriteOutput: overwrite || undefined },
    note:
      operators.length > 0
        ? `${place(streams[1])} now gets the whole line's output, not only its last command's`
        : undefined,
  };
}
