// Enough of the shell's grammar to see a command's outline. What it cannot be sure of, it says nothing about.
import type { Env } from './secrets/env-file.ts';

export type Token = { kind: 'word' | 'redirect' | 'operator'; text: string; start: number; end: number };

const QUOTED = String.raw`\\.|'[^']*'|\$\([^()]*\)|\$\{[^{}]*\}|\x60[^\x60]*\x60`;
const WORD = String.raw`(?:${QUOTED}|"(?:\\.|[^"\\])*"|[^\s\\'"\x60;&|<>()])+`;
const TOKEN = String.raw`\s*(?:(#.*|$)|(&>>?|\d?(?:>>|>&|>\||<<?<?|>))|(&&|\|\||[;&|()])|(${WORD}))`;

/** Without a trailing comment. Undefined for a command whose quotes do not pair up. */
export function tokenize(command: string): Token[] | undefined {
  const pattern = new RegExp(TOKEN, 'ys');
  const tokens: Token[] = [];
  for (let match = pattern.exec(command); match; match = pattern.exec(command)) {
    const [, end, redirect, operator, word = ''] = match;
    if (end !== undefined) return tokens;
    const text = redirect ?? operator ?? word;
    const kind = redirect ? 'redirect' : operator ? 'operator' : 'word';
    tokens.push({ kind, text, start: pattern.lastIndex - text.length, end: pattern.lastIndex });
  }
  return undefined;
}

/** A word without its quotes, and with nothing expanded. */
export const unquote = (word: string): string =>
  word.replace(
    /\\(.)|'([^']*)'|"((?:\\.|[^"\\])*)"/gs,
    (_, escaped, single, double) => escaped ?? single ?? double.replace(/\\([$`"\\])/g, '$1'),
  );

/** The path that a word names, as the config writes it, or undefined when only running the shell would tell. */
export function pathIn(word: string, variables: Env): string | undefined {
  const home = /^(?:~|\$HOME|\$\{HOME\}|"\$HOME"|"\$\{HOME\}")(?=\/|$)|^(")\$(?:HOME|\{HOME\})(?=\/)/.exec(word);
  const rest = home ? (home[1] ?? '') + word.slice(home[0].length) : word;
  const expanded = rest.replace(/\\.|'[^']*'|\$(\w+)|\$\{(\w+)\}/gs, (all, bare, braced) => {
    const value = variables[bare ?? braced ?? ''];
    return value !== undefined && /^[\w./-]+$/.test(value) ? value : all;
  });
  const inSingleQuotes = /^'[^']*'$/.test(expanded);
  if (!inSingleQuotes && /[$`*?[{]/.test(expanded)) return undefined;
  const literal = unquote(expanded);
  const path = (home ? (variables.HOME ?? '~') : '') + literal;
  return path === '' || path !== path.trim() || (!home && /^[~-]/.test(literal)) ? undefined : path;
}

/** The redirections that a command ends with, if they take its errors away: `>> log 2>&1`. */
export function errorsRedirectedBy(command: string): string | undefined {
  const tokens = tokenize(command) ?? [];
  let first = tokens.length;
  const writes = ({ kind, text }: Token): boolean => kind === 'redirect' && text.includes('>');
  while (first >= 2 && writes(tokens[first - 2] as Token)) first -= 2;
  const ending = tokens.slice(first);
  const toFiles = ending.filter(
    (token, i) => writes(token) && token.text.endsWith('>') && !/^\/dev\/(std|fd\/)/.test(ending[i + 1]?.text ?? ''),
  );
  const takesErrors = toFiles.some(({ text }) => /^[2&]/.test(text)) || (toFiles[0] && ending.at(-2)?.text === '2>&');
  return takesErrors ? command.slice(tokens[first]?.start, tokens.at(-1)?.end) : undefined;
}
