// `command`: a program and its arguments, run once.
import fs from 'node:fs';
import { resolvePath, statOf } from '../../../base/files.ts';
import { shellWord } from '../../../base/text.ts';
import { draftRules } from '../../../config/keys/policy.ts';
import { section } from '../../../config/shape.ts';
import type { Workspace } from '../../../config/workspace.ts';
import { findActionProgram, runActionCommand } from './execute.ts';
import { checkRepeat, inexact, type Kind, type ProposalEntry, type Reading, shown } from './kind.ts';

/** `target` is the whole command line, since that is what a policy has to name. */
type CommandRun = { kind: 'command'; target: string; argv: string[]; cwd: string; timeoutSeconds: number };

declare module '../ledger.ts' {
  interface Changes {
    command: CommandRun;
  }
}

const LONGEST_COMMAND = 4000;
const TIMEOUT_SECONDS = { usual: 60, most: 3600 };

const isWords = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((word) => typeof word === 'string') && Boolean(value[0]);

const lineOf = (argv: readonly string[]): string => argv.map(shellWord).join(' ');

const executable = ({ cwd, argv }: Pick<CommandRun, 'cwd' | 'argv'>): string =>
  `cd ${shellWord(cwd)} && ${lineOf(argv)}`;

function read(workspace: Workspace, { fields }: ProposalEntry): Reading<CommandRun> {
  const { argv } = fields;
  const [folder, timeoutSeconds] = [fields.cwd ?? '.', fields.timeoutSeconds ?? TIMEOUT_SECONDS.usual];
  if (!isWords(argv))
    return {
      problem: `"argv" must be a list of a program and its arguments, such as ["git", "fetch"], not ${shown(argv)}`,
    };
  if (typeof folder !== 'string') return { problem: `"cwd" must be a folder, not ${shown(folder)}` };
  if (typeof timeoutSeconds !== 'number' || !(timeoutSeconds > 0 && timeoutSeconds <= TIMEOUT_SECONDS.most)) {
    return {
      problem: `"timeoutSeconds" must be a number above 0 and up to ${TIMEOUT_SECONDS.most}, not ${shown(timeoutSeconds)}`,
    };
  }
  const cwd = resolvePath(folder, workspace.home, workspace.env);
  const whole = executable({ cwd, argv });
  // Quoting can break up a secret, and a line end is shown the same with or without its carriage return.
  const flaw = [whole, argv.join(' ')]
    .map((text) => inexact(workspace, 'the command', text.replaceAll('\r\n', '\r'), LONGEST_COMMAND))
    .find(Boolean);
  // `make` in another folder is another command, so a policy that allows the one must not allow the other.
  const target = cwd === workspace.home ? lineOf(argv) : whole;
  return flaw ?? { value: { kind: 'command', target, argv, cwd, timeoutSeconds } };
}

function validate(workspace: Workspace, command: CommandRun): string {
  const found = findActionProgram(workspace, command);
  return found ? `Its program is ${found}.` : `Its program, ${command.argv[0]}, was not found.`;
}

export const commandKind: Kind<CommandRun> = {
  example: '"argv": [PROGRAM, …], "cwd": FOLDER',
  usage: `argv, and if need be cwd and timeoutSeconds (${TIMEOUT_SECONDS.usual} unless you say). It runs with no shell.`,
  read,
  validate,
  describe: () => 'command',
  lead: (_workspace, run) => `Change: run this once, for at most ${run.timeoutSeconds} s. It cannot be undone`,
  executable,
  policy: section('Programs to run. A target is the whole command line.', draftRules('running a program')),
  handler: {
    check({ store }, command) {
      if (fs.existsSync(command.cwd) && statOf(command.cwd)?.isDirectory())
        return checkRepeat(store, command, executable);
      return { verdict: 'stale', why: `there is no folder ${command.cwd}` };
    },

    apply: ({ store }, { id, argv, cwd, timeoutSeconds }) => ({
      async once(signal) {
        const { exitCode, output, ...end } = await runActionCommand(store, id, { argv, cwd, timeoutSeconds }, signal);
        return { result: { exitCode, output }, ...end };
      },
    }),
  },
};
