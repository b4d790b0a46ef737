// How a scheduler's line reaches Node. It goes through bin/with-node.sh, since an upgrade removes a versioned path.
import path from 'node:path';
import { isInside } from '../../../base/paths.ts';
import { tokenize, unquote } from '../../../base/shell.ts';
import { launcher } from './entries.ts';
import type { Tools } from './record.ts';
import { cronWord, fitsCron, type JobLine } from './syntax.ts';

const SCRIPT = 'with-node.sh';

/** The last folder in a path that is named for a version, as in `…/v22.1.0/…` or `…/node-v22.1.0-linux-x64/…`. */
const VERSIONED = /^(.*\/(?=[^/]*\d\.\d|v\d|node[^/]*\d)[^/\d]*)\d[^/]*(?=\/)/;

/**
 * Shell text, to be followed by Node, a launcher and its arguments. Under nvm, loopkeeper itself lies in the folder of
 * one version of Node and goes with it, so the script is then looked for under every version.
 */
export function starter({ node, launchers }: Tools, quote: (text: string) => string): string {
  const script = path.join(launchers, SCRIPT);
  const [folder, stem = ''] = VERSIONED.exec(node) ?? [];
  const word =
    folder && isInside(script, folder) ? `${quote(stem)}*${quote(script.slice(folder.length))}` : quote(script);
  return `/bin/sh ${word} --`;
}

/** Node, a launcher and its arguments, as the command of a crontab's line. */
export const cronCommand = (tools: Tools, argv: readonly string[]): string =>
  [starter(tools, cronWord), ...argv.map(cronWord)].join(' ');

/** A line that import wrapped in place, started by today's tools. Whatever the operator has put around that stays. */
export function withTools({ raw, command }: JobLine, tools: Tools): string {
  const field = raw.slice(raw.indexOf(command));
  const tokens = tokenize(field) ?? [];
  const at = tokens.findIndex(({ text }) => unquote(text).endsWith('/loop-run.cjs'));
  const hasScript = unquote(tokens[at - 3]?.text ?? '').endsWith(`/${SCRIPT}`);
  const [first, last] = [tokens[at - (hasScript ? 4 : 1)], tokens[at]];
  if (!first || !last || !(hasScript || /^\/.*\/node[^/]*$/.test(unquote(first.text)))) return raw;
  const renewed = field.slice(0, first.start) + cronCommand(tools, launcher(tools, 'loop-run')) + field.slice(last.end);
  return fitsCron(renewed) ? raw.slice(0, -field.length) + renewed : raw;
}
