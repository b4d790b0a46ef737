// A sandbox with a crontab(1) of its own, and a cron that runs a line when the test says so.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { sandbox } from './sandbox.ts';

/** The files `fail-list`, `fail-write` and `kill-caller` in HOME make it misbehave. */
const CRONTAB = `#!/bin/sh
case $1 in
-l)
  [ -f "$HOME/fail-list" ] && { echo "crontabs/me: Permission denied" >&2; exit 1; }
  [ -f "$HOME/tab" ] || { echo "no crontab for me" >&2; exit 1; }
  cat "$HOME/tab" ;;
-)
  [ -f "$HOME/fail-write" ] && { echo "errors in crontab file, can't install." >&2; exit 1; }
  [ -f "$HOME/kill-caller" ] && { kill -9 $PPID; exit 1; }
  cat > "$HOME/tab"; echo >> "$HOME/writes" ;;
*) exit 64 ;;
esac
`;

/** After Debian's do_command.c, a character at a time, and on purpose not the product's own reader. */
export function splitAsCron(field, halvesBackslashes = true) {
  let [command, i] = ['', 0];
  for (; i < field.length && field[i] !== '%'; i += 1) {
    if (field[i] !== '\\') command += field[i];
    else {
      const next = field[++i] ?? '';
      command += next === '%' || (next === '\\' && halvesBackslashes) ? next : `\\${next}`;
    }
  }
  let [input, escaped] = ['', false];
  for (const ch of field.slice(i + 1)) {
    if (escaped && ch !== '%') input += '\\';
    const out = !escaped && ch === '%' ? '\n' : ch;
    escaped = ch === '\\';
    if (!escaped) input += out;
  }
  if (escaped) input += '\\';
  return { command, input: input && !input.endsWith('\n') ? `${input}\n` : input };
}

export function cronbox(files = {}, table = undefined) {
  const box = sandbox({ 'loopkeeper.yaml': '', 'bin/crontab': CRONTAB, ...files });
  const file = path.join(box.root, 'tab');
  const tab = () => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : undefined);
  const setTab = (text) => fs.writeFileSync(file, text);
  if (table !== undefined) setTab(table);

  /** The lines that cron would run, each with its environment. */
  function entries(text = tab() ?? '') {
    let env = { HOME: box.root, PATH: '/usr/bin:/bin', SHELL: '/bin/sh' };
    return text.split('\n').flatMap((row) => {
      const variable = /^(\w+) *= *("?)(.*)\2$/.exec(row);
      if (variable) env = { ...env, [variable[1]]: variable[3] };
      const job = /^(@\w+|[\d*]\S*(?: \S+){4}) (.*)$/.exec(row);
      return job ? [{ schedule: job[1], field: job[2], env }] : [];
    });
  }

  const matching = (words, text) => entries(text).filter(({ field }) => field.includes(words));

  function line(words, text) {
    const found = matching(words, text);
    if (found.length !== 1) throw new Error(`${found.length} lines have "${words}" in:\n${text ?? tab()}`);
    return found[0];
  }

  /** Runs the one line that has `words` in it. `mail` is what cron would send. */
  function fire(words, text) {
    const { field, env } = line(words, text);
    const { command, input } = splitAsCron(field);
    const result = spawnSync(env.SHELL, ['-c', command], { env, input, cwd: env.HOME, encoding: 'utf8' });
    return { code: result.status, mail: result.stdout + result.stderr, to: env.MAILTO };
  }

  const jobs = () => parse(box.read('loopkeeper.yaml'))?.jobs ?? {};
  return Object.assign(box, { tab, setTab, entries, matching, line, fire, jobs });
}
