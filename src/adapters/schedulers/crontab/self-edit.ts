// Whether a command changes the crontab. One that takes its own line out would, as a job, find no such line.

import type { Env } from '../../../base/secrets/env-file.ts';
import type { Command } from '../../../config/schema.ts';
import { outlineOf } from '../../agents/command.ts';
import { expand, likelyCode, WRAPPERS } from './likely-code.ts';

const PROGRAM = /(?<![\w./~$-])(?:[\w./-]*bin\/)?crontab(?![\w./=:-])/g;

/** What stands before a program in a shell. */
const STARTS =
  /(?:^|[;&|({`!]|\s-\w*c|\b(?:then|do|else|if|exec|command|env|sudo|doas|xargs|busybox))\s*(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"']*)\s+)*["']?$/;

/** A program that runs the next, with its own options, numbers, variables and lock file. */
const IS_WRAPPED = new RegExp(
  String.raw`\b(?:flock(?: +-\S+| +[\d.]+)* +[^\s-]\S*|${WRAPPERS})(?: +(?:-\S*|\d\S*|[A-Z]+|[A-Za-z_]\w*=\S*))* +$`,
);

/** It is kept in a variable, so what is done with it cannot be seen. */
const IS_KEPT = /\w\s*=\s*["']?(?:(?:\$\(|`)(?:which|command -v) )?$/;

/** Arguments that no sentence has: standard input, -r, or a file. */
const WRITES = /^(?:-u \S+ )?(?:-[ir]*(?:[ );|&]|$)|<|[$~/{%+]|\.+\/|[\w-]+[./]\w)/;

const LISTS = /^(?:-u \S+ )?-[lVT]/;

const OTHER_WAYS = [
  /(?:>|\b(?:sed|perl) .*-\w*i.*|\b(?:tee|rm) .*|\b(?:cp|mv|install) .* )\s*["']?\/(?:var\/(?:spool\/cron|cron\/tabs|at\/tabs)|etc\/crontabs)\/[^\s;&|]*\s*(?:$|[;&|)])/m,
  /\b(?:from crontab import|import crontab)\b[\s\S]*\.write(?:_to_user)?\(/,
  /(?:require\(|from )["']crontab["'][\s\S]*\.save\(/,
  /\bwhenever\b.* (?:--(?:update|write|clear)-crontab|-[iwc])\b/,
];

function editsInRow(row: string): boolean {
  return [...row.matchAll(PROGRAM)].some(({ 0: word, index }) => {
    const [before, after] = [row.slice(Math.max(0, index - 200), index), row.slice(index + word.length)];
    // A list of words in another language reads as the same words in a shell.
    const rest = after.replace(/["',[\]\s]+/g, ' ').trim();
    if (LISTS.test(rest) || /[<>]\s*["']?$/.test(before)) return false;
    if (/(?:which|command -v|type|hash) $/.test(before)) return IS_KEPT.test(before);
    const isWordOfList = /["']$/.test(before) && /^["']\s*[,\]]/.test(after);
    const isQuotedPath = word.includes('/') || /^["']/.test(after);
    const isCalled = STARTS.test(before) && !/\w\(\s*["']?$/.test(before) && !/^(?:=|in\b)/.test(rest);
    return (
      isCalled || IS_WRAPPED.test(before) || isWordOfList || WRITES.test(rest) || (IS_KEPT.test(before) && isQuotedPath)
    );
  });
}

const edits = (text: string): boolean =>
  OTHER_WAYS.some((pattern) => pattern.test(text)) || text.split('\n').some(editsInRow);

/** The command or script that does the editing, if one does. `env` is what the command gets. */
export function crontabEditor(command: Command, cwd: string, env: Env): string | undefined {
  const given = typeof command === 'string' ? expand(command, env) : command.map((word) => expand(word, env));
  const { text, onlyCopies } = outlineOf(given, cwd, env);
  if (edits(text)) return text;
  return onlyCopies ? undefined : likelyCode([given].flat().join(' '), cwd, env).find(edits);
}

const FILTERS = [
  /\bgrep\s+(?:-\S+\s+)*(?:'([^']*)'|"([^"]*)"|([^\s|;&)]+))/g,
  /\b(?:sed|awk)\s+(?:-\S+\s+)*["']?[s!]?\/((?:\\.|[^/\n])+)\//g,
];

/** The plain parts of the patterns by which an editor picks lines, as in `crontab -l | grep -v backup.sh`. */
export function wordsPicked(editor: string): string[] {
  const rows = editor.split('\n').filter((row) => /crontab/i.test(row));
  const patterns = FILTERS.flatMap((filter) => [...rows.join('\n').matchAll(filter)]);
  return patterns.flatMap(
    ([, ...groups]) =>
      groups
        .join('')
        .replaceAll('\\', '')
        .match(/(?<![\w$])\w[\w./-]+\w/g) ?? [],
  );
}
