// Statements in prose, held against the source that the operator has named for each.
import { dateAt, HOUR, SECOND } from '../../base/clock.ts';
import { fault, messageOf } from '../../base/errors.ts';
import { MB, readText, resolvePath } from '../../base/files.ts';
import { argvOf, callProgram } from '../../base/processes/program.ts';
import { oneLine, tryJson } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import { pauseOver } from '../../core/workspace/kill-switch.ts';
import { CLAIM, type Claim } from './config.ts';
import type { StaleLine } from './finding.ts';
import type { Loaded } from './load.ts';
import { statIfPresent } from './project.ts';

const LARGEST_SOURCE = MB;

/** `denial` is set when a command answered no, by exit 1. */
type ProbeOutput = { text: string; denial?: string };

async function runProbe(workspace: Workspace, claim: Claim, signal?: AbortSignal): Promise<ProbeOutput> {
  const { home, env, config } = workspace;
  const { file, command, maxAgeHours = Infinity, timeoutSeconds = CLAIM.defaults.timeoutSeconds } = claim;
  if (command && file === undefined) {
    if (pauseOver(workspace)) throw fault('its command is not run while the kill switch is on');
    const call = { env, cwd: home, timeoutMs: timeoutSeconds * SECOND, signal };
    const { stdout, stderr, failure, exitCode } = await callProgram(argvOf(command), call);
    if (failure && exitCode !== 1)
      throw fault(`its command ${failure}${stderr.trim() && `: ${stderr.trim().split('\n').at(-1)}`}`);
    if (stdout.length > LARGEST_SOURCE) throw fault('its command printed over 1 MB');
    return { text: stdout, denial: failure && `its command ${failure}` };
  }
  if (command || file === undefined) throw fault('it needs either a file or a command');
  const source = resolvePath(file, home, env);
  const stats = statIfPresent(source);
  if (!stats?.isFile()) throw fault(`${file} does not exist`);
  if (stats.size > LARGEST_SOURCE) throw fault(`${file} is over 1 MB`);
  if (workspace.now() - stats.mtimeMs > maxAgeHours * HOUR)
    throw fault(`${file} is itself stale, from ${dateAt(stats.mtimeMs, config.timezone)}`);
  return { text: readText(source) ?? '' };
}

function valueAt(text: string, key: string): string {
  const data = tryJson(text);
  if (data === undefined) throw fault('its source is not JSON');
  const value = key
    .split('.')
    .reduce<unknown>((from, part) => (Object.hasOwn(Object(from), part) ? Object(from)[part] : undefined), data);
  if (value === undefined) throw fault(`its source has no key ${key}`);
  return typeof value === 'string' ? value : JSON.stringify(value);
}

const isSame = (a: string, b: string): boolean =>
  a.toLowerCase() === b.toLowerCase() ||
  ([a, b].every((text) => /^-?\d+(\.0+)?$/.test(text)) && Number(a) === Number(b));

/** How the source contradicts the line, if it does. `claimed` is what the pattern's first group took from the line. */
function contradiction(
  { text, denial }: ProbeOutput,
  { key, finds, file }: Claim,
  claimed?: string,
): string | undefined {
  const value = key === undefined ? text : valueAt(text, key);
  const match = finds === undefined ? undefined : new RegExp(finds, 'm').exec(value);
  if (claimed === undefined) {
    if (finds !== undefined) return match ? undefined : `its source does not match ${finds}`;
    if (key !== undefined) return /^(false|null|0|)$/.test(value) ? `its source has ${key}: ${value}` : undefined;
    if (file !== undefined) throw fault('it needs a group in says, or finds, or key');
    return denial;
  }
  if (match === null) throw fault(`its source does not match ${finds}`);
  const actual = (match ? (match[1] ?? match[0]) : value).trim();
  if (actual === '') throw fault(denial ?? 'its source is empty');
  return isSame(actual, claimed.trim()) ? undefined : `its source says "${actual}"`;
}

/** A source is asked once, and only if some line makes its claim. One that cannot answer vouches for nothing. */
export async function semanticClaims(
  workspace: Workspace,
  files: readonly Loaded[],
  signal?: AbortSignal,
): Promise<StaleLine[]> {
  const findings: StaleLine[] = [];
  const safe = (text: string): string => oneLine(workspace.redact(text), 200);
  for (const [name, claim] of Object.entries(workspace.config.stale?.claims ?? {})) {
    const says = new RegExp(claim.says, 'i');
    let probed: Promise<ProbeOutput> | undefined;
    for (const { file, prose } of files) {
      for (const { line, text } of prose) {
        const match = says.exec(text) ?? says.exec(text.replace(/[*`]/g, ''));
        if (!match) continue;
        probed ??= runProbe(workspace, claim, signal);
        const trouble = await probed
          .then((output) => contradiction(output, claim, match[1]))
          .then(
            (how) => how && `but ${safe(how)}`,
            (error) => `which cannot be checked: ${safe(messageOf(error))}`,
          );
        if (!trouble) continue;
        const message = `This says "${safe(match[0])}", ${trouble} (stale.claims.${name}).`;
        findings.push({ class: 'semantic_claims', file, line, message });
      }
    }
  }
  return findings;
}
