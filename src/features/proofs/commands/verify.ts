import fs from 'node:fs';
import { EXIT, usageError } from '../../../base/errors.ts';
import { count } from '../../../base/format.ts';
import { printable } from '../../../base/text.ts';
import { type Context, findHome } from '../../../config/workspace.ts';
import type { CommonOptions, Definition } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/command.ts';
import type { Checkpoint } from '../checkpoint.ts';
import { checkpointInFile, publicKeyNamed, readGivenFile } from '../given.ts';
import { type FileVerdict, judgeText, judgeWorkspace, type KeySource, type WorkspaceVerdict } from '../verdict.ts';
import type { Verification } from '../verify.ts';

type Options = CommonOptions & { key?: string[]; since?: string };

export const verifyCommand: Definition = (command, context) => {
  command
    .description('check that no ledger has been altered, or check a proof')
    .argument('[file]', 'a proof, which needs no workspace; or a checkpoint that you kept, to hold the ledgers against')
    .option(
      '--key <key>',
      "the signer's public key, or its file; repeat it to allow several",
      (key, keys: string[] = []) => [...keys, key],
    )
    .option('--since <file>', 'your copy of the checkpoint that a consistency proof must start from');
  const example =
    'loopkeeper verify\n  loopkeeper verify proof.json --key public.txt\n  loopkeeper verify kept-checkpoint.txt';
  command.runs<Options>(example, async (options, file?: string) => {
    const home = findHome(context, options.home);
    const ok = await (file === undefined
      ? checkWorkspace(context, home, options)
      : checkFile(context, home, file, options));
    if (!ok) process.exitCode = EXIT.no;
  });
};

async function checkWorkspace(context: Context, home: string, options: Options): Promise<boolean> {
  if (options.key || options.since)
    throw usageError('--key and --since are for a file: loopkeeper verify FILE --key KEY');
  const verdict = await judgeWorkspace({ ...context, home });
  present(options, verdict, () => printable(workspaceRows(verdict).join('\n')));
  warnAbout(context, verdict);
  return verdict.ok;
}

async function checkFile(context: Context, home: string, file: string, options: Options): Promise<boolean> {
  if (options.home && !fs.existsSync(home)) throw usageError(`There is no workspace at ${home}.`);
  const verdict = await judgeText(await readGivenFile(context, file), {
    home,
    features: context.features,
    keys: await Promise.all((options.key ?? []).map((key) => publicKeyNamed(context, key))),
    since: options.since === undefined ? undefined : await checkpointInFile(context, options.since),
  });
  present(options, verdict, () => printable(fileRows(file, verdict).join('\n')));
  if (verdict.kind === 'invalid') context.warn(`${file}: ${verdict.problem}.`);
  else if (verdict.kind === 'checkpoints') warnAbout(context, verdict.workspace);
  else if (verdict.keyFrom === 'file') {
    context.warn(
      `${file} agrees with itself, but anyone could have made it: its key came with it. Get the public key from its owner, and give it with --key.`,
    );
  }
  return verdict.ok;
}

function warnAbout({ warn }: Context, { ledgers }: WorkspaceVerdict): void {
  for (const { file, lines, torn, problem } of ledgers) {
    if (problem) warn(`${file}:${problem.line}: ${problem.cause}.`);
    if (torn) warn(`${file}:${lines + 1}: this line is unfinished. The next command that writes sets it aside.`);
  }
}

function ledgerRow({ file, lines, head, sealed, archived, problem }: Verification): string {
  if (problem) return `ALTERED  ${file}, line ${problem.line}`;
  const parts = [count(lines, 'line'), sealed > 0 && `${sealed} sealed`, archived > 0 && `${archived} archived`];
  return `ok  ${file}  ${parts.filter(Boolean).join(', ')}, last ${head.slice(0, 16)}`;
}

const named = ({ number, at }: Checkpoint): string => `checkpoint ${number} of ${at}`;

function workspaceRows({ ledgers, checkpoint, repairs }: WorkspaceVerdict): string[] {
  if (ledgers.length === 0) return ['Nothing has been recorded yet.'];
  return [
    ...ledgers.map(ledgerRow),
    ...(checkpoint ? [`The last seal is ${named(checkpoint)}.`] : []),
    ...repairs.map(
      ({ ledger, line, ts, keptIn }) =>
        `${ledger} was repaired at line ${line} on ${ts}. The evidence is in ${keptIn}.`,
    ),
  ];
}

const WHOSE: Record<KeySource, string> = {
  given: 'the key that you gave',
  workspace: "this workspace's key",
  file: 'a key that came with the file',
};

function fileRows(file: string, verdict: FileVerdict): string[] {
  if (verdict.kind === 'invalid') return [`INVALID  ${file}`];
  const { checkpoint, keyFrom } = verdict;
  const signed = [
    `Signed by ${WHOSE[keyFrom]}: ${checkpoint.signer}`,
    ...(checkpoint.repairs ? [`The record had been repaired ${count(checkpoint.repairs, 'time')} by then.`] : []),
  ];
  const mark = keyFrom === 'file' ? 'UNVOUCHED' : 'ok';
  if (verdict.kind === 'proof') {
    const { subject, lines } = verdict;
    const title = `${mark}  ${subject.kind} ${subject.id}: ${count(lines.length, 'line')} in ${named(checkpoint)}`;
    return [title, ...signed, '', ...lines.map(({ ledger, seq, text }) => `${ledger}:${seq}  ${text}`)];
  }
  if (verdict.kind === 'consistency')
    return [`${mark}  The ledgers only grew from ${named(verdict.from)} to ${named(checkpoint)}`, ...signed];
  const copies = verdict.copies > 1 ? `${verdict.copies} checkpoints, up to ${named(checkpoint)}` : named(checkpoint);
  return [
    ...workspaceRows(verdict.workspace),
    `The ledgers ${verdict.ok ? 'extend' : 'were held against'} your copy of ${copies}.`,
    ...signed,
  ];
}
