// A name for an imported line, from what the line runs.
import path from 'node:path';
import { MASK, maskCredentials } from '../../../base/secrets/credentials.ts';
import { tokenize, unquote } from '../../../base/shell.ts';

/** Commands that only prepare for the one that matters. */
const PREAMBLE = /^(cd|\.|source|export|set|umask|sleep|test|\[|mkdir|command)$/;

/** Programs that run the next word. */
const RUNNER =
  /^(flock|nice|ionice|timeout|env|nohup|chronic|cronic|exec|time|setsid|run-one|run|\{|(ba|da|z|k)?sh|python[\d.]*|node|npx|npm|pnpm|yarn|tsx|bun|deno|uvx?|poetry|ruby|perl|php)$/;

const VAGUE = /^(run|main|index|start|job|cron|script|app|cli)$/;

const stem = (word: string): string => path.basename(word).replace(/\.\w{1,4}$/, '');

function commandsOf(text: string): string[][] {
  const commands: string[][] = [[]];
  const tokens = tokenize(text) ?? [];
  for (const [i, { kind, text: word }] of tokens.entries()) {
    if (kind === 'operator') commands.push([]);
    else if (kind === 'word' && !tokens[i - 1]?.text.match(/^[\d&]?>/)) commands.at(-1)?.push(unquote(word));
  }
  return commands.filter((words) => words.length > 0);
}

function describe(text: string): string[] {
  const commands = commandsOf(text);
  const words = commands.find(([first = '']) => !PREAMBLE.test(first)) ?? commands[0] ?? [];
  const isNoise = (word: string): boolean => /^-|^\w+=\S*$|^[\d.]+[smhd]?$/.test(word);
  const flock = words.findIndex((word) => path.basename(word) === 'flock');
  const lockFile = flock < 0 ? -1 : words.findIndex((word, i) => i > flock && !isNoise(word));
  const isRunner = (word: string): boolean =>
    word === 'run' || (!word.endsWith('/run') && RUNNER.test(path.basename(word)));
  const at = words.findIndex((word, i) => i !== lockFile && !isNoise(word) && !isRunner(word));
  const program = words[at] ?? words[0] ?? '';
  if (at < 0) return [stem(program)];
  if (words[at - 1]?.match(/^-\w*c$/) && program !== text) return describe(program);

  if (VAGUE.test(stem(program))) {
    const folders = [
      ...(commands.find(([first]) => first === 'cd')?.[1] ?? '').split('/'),
      ...path.dirname(program).split('/'),
    ];
    return [
      folders.findLast((name) => /^\w/.test(name) && !/^(bin|src|dist|scripts)$/.test(name)) ?? '',
      stem(program),
    ];
  }
  // A script's name says what it does. That of a tool, such as claude or git, needs its subject.
  if (stem(program) !== path.basename(program)) return [stem(program)];
  const rest = words.slice(at + 1);
  const subjects = rest.filter((word, i) => !isNoise(word) && !rest[i - 1]?.match(/^--(?!print$)/));
  const [subject = ''] = subjects;
  const file = /^\$\(cat (.+)\)$/.exec(subject)?.[1] ?? subject;
  // The end of a URL is often a key.
  const host = /^\w+:\/\/([^/:]+)/.exec(subject)?.[1];
  return [stem(program), host ?? (file.includes(' ') ? file.split(' ').slice(0, 3).join(' ') : stem(file))];
}

/** The letters and digits of some text, without case or accents. */
export const wordsOf = (text: string): string[] =>
  text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z\d]+/g) ?? [];

/** It depends on the command alone, so the same line always gets the same name. */
export function nameFor(command: string): string {
  const words = wordsOf(describe(maskCredentials(command).replaceAll(MASK, '')).join(' '));
  return words.join('-').slice(0, 40).replace(/-$/, '') || 'job';
}
