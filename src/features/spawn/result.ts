// What a spawn left behind, and whether that says that it succeeded.
import fs from 'node:fs';
import path from 'node:path';
import { outputReader } from '../../adapters/agents/output.ts';
import { codeOf, messageOf } from '../../base/errors.ts';
import { readRange, replaceFile } from '../../base/files.ts';
import { fencesIn } from '../../base/markdown-parser.ts';
import { isRecord, printable, scalarText, tryJson } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import { FILES, folderOf, spawnPath } from './folder.ts';
import type { Spawn } from './ledger.ts';

/** Of a longer result file we keep the start, and of a longer stdout the end. A status may be at either. */
const MOST_BYTES = 4 << 20;

export type SpawnVerdict = { state: 'done' } | { state: 'failed'; why: string };

/** `verdict` is absent when the result does not say how the work went. `unsaved` when it is only in stdout so far. */
export type SpawnResult = { file: string; text: string; verdict?: SpawnVerdict; unsaved?: true };

const DONE = /^(done|ok|success|succeeded|successful|complete|completed)$/i;
const FAILED = /^(failed|failure|error|timeout|timed out|blocked|cancelled|canceled)$/i;

function verdictOf(status: string | undefined, detail?: string): SpawnVerdict | undefined {
  const word = status?.trim() ?? '';
  if (DONE.test(word)) return { state: 'done' };
  if (!FAILED.test(word)) return undefined;
  return { state: 'failed', why: `its result says ${word.toLowerCase()}${detail ? `: ${detail}` : ''}` };
}

/** With the marks that a model puts around it: `- **Status:** ❌ Failed`. A quoted one, after `>`, is somebody else's. */
const STATUS_LINE = /^[^\p{L}\p{N}>]*status[\s*_`]*:[^\p{L}\p{N}]*(timed out|[a-z]+)[\s*_`"'.:,–—-]*(.*)$/iu;

/** By a JSON object's `status`, or by a line such as `Status: failed`. */
function statedIn(text: string): SpawnVerdict | undefined {
  const json = tryJson(text);
  if (isRecord(json)) return verdictOf(scalarText(json.status), scalarText(json.error) ?? scalarText(json.summary));
  const [, status, detail] = STATUS_LINE.exec(text) ?? [];
  return verdictOf(status, detail);
}

/** What the whole text states, or its front matter, its first line, the one under its title, or its last. */
export function verdictIn(text: string): SpawnVerdict | undefined {
  const lines = text.split('\n').filter((line) => line.trim() !== '');
  // A fence at the end of prose shows something, such as a server's answer, and states nothing.
  const [fence] = lines[0]?.includes('```') ? fencesIn(lines) : [];
  const whole = (fence?.first === 0 && fence.end === lines.length ? fence.content : lines).join('\n');
  if (isRecord(tryJson(whole))) return statedIn(whole);
  const frontMatter = lines[0]?.trim() === '---' ? lines.slice(1, Math.max(1, lines.indexOf('---', 1))) : [];
  const opening = lines.slice(0, lines[0]?.startsWith('#') ? 2 : 1);
  const verdicts = [...frontMatter, ...opening, ...lines.slice(-1)].map(statedIn);
  return verdicts.find((verdict) => verdict?.state === 'failed') ?? verdicts.find(Boolean);
}

/** Only a plain file is read: a link could show other agents any file, and a pipe would never end. */
function readPart(file: string, part: 'start' | 'end'): string | undefined {
  try {
    const stats = fs.lstatSync(file);
    if (!stats.isFile()) return undefined;
    const start = part === 'start' ? 0 : Math.max(0, stats.size - MOST_BYTES);
    const bytes = readRange(file, start, Math.min(stats.size, MOST_BYTES));
    return printable(new TextDecoder().decode(bytes)).trim() || undefined;
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes(codeOf(error))) return undefined;
    // One spawn's unreadable file must neither pass for success nor keep the others from being closed.
    return `Status: failed: ${messageOf(error)}`;
  }
}

function verdictInFile(file: string): SpawnVerdict | undefined {
  const [start = '', end = ''] = [readPart(file, 'start'), readPart(file, 'end')];
  return verdictIn(start === end ? start : `${start}\n${end}`);
}

/** What `loop-run --json` printed for an agent loop: its report, or why it did not run. */
function fromLoop({ home }: Workspace, stdout: string): Omit<SpawnResult, 'file'> {
  const json = tryJson(stdout);
  const { launch, reason, report } = isRecord(json) ? json : {};
  if (launch === false) return { text: stdout, verdict: { state: 'failed', why: `its loop was skipped: ${reason}` } };
  const text = typeof report === 'string' ? readPart(path.resolve(home, report), 'start') : undefined;
  return { text: text ?? stdout, verdict: verdictIn(stdout) };
}

/** An agent's JSON is unwrapped, and says for itself how the work went. */
function fromCommand(stdout: string, file: string): Omit<SpawnResult, 'file'> {
  const reader = outputReader();
  reader.lines(Buffer.from(stdout));
  const { result, failure } = reader.reports().findLast((report) => !report.partial || report.failure) ?? {};
  if (result === undefined && !failure) return { text: stdout, verdict: verdictInFile(file) };
  const text = typeof result === 'string' ? result : JSON.stringify(result ?? failure);
  return { text, verdict: failure ? { state: 'failed', why: failure } : (verdictIn(text) ?? { state: 'done' }) };
}

/** The result file that the spawn wrote, or else what it printed. */
export function readResult(workspace: Workspace, { id, kind }: Pick<Spawn, 'id' | 'kind'>): SpawnResult | undefined {
  const written = [FILES.resultJson, FILES.result].flatMap((name) => {
    const file = spawnPath(workspace, id, name);
    const text = readPart(file, 'start');
    return text ? [{ file: `${folderOf(id)}/${name}`, text, verdict: verdictInFile(file) }] : [];
  });
  const failed = written.find(({ verdict }) => verdict?.state === 'failed');
  if (written[0]) return failed ?? written.find(({ verdict }) => verdict) ?? written[0];
  const log = spawnPath(workspace, id, FILES.stdout);
  const stdout = readPart(log, 'end');
  if (!stdout) return undefined;
  // A command may print whatever its task talked it into, so only our own loop-run gets to name a file.
  const printed = workspace.config.spawn?.kinds?.[kind]?.loop ? fromLoop(workspace, stdout) : fromCommand(stdout, log);
  return { ...printed, file: `${folderOf(id)}/${FILES.result}`, unsaved: true };
}

/** Replaces whatever has the name, so that a link left there is not written through. */
export function writeResultFile(workspace: Workspace, id: string, name: string, text: string): void {
  const file = spawnPath(workspace, id, name);
  fs.rmSync(file, { force: true, recursive: true });
  replaceFile(file, `${workspace.redact(text)}\n`);
}
