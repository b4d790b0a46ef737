// The open issues, from the repositories or from a file.
import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import { type Issue, openIssues, savedIssues } from '../../adapters/github/issues.ts';
import { readRepo } from '../../adapters/github/records.ts';
import { LARGEST_ANSWER } from '../../adapters/github/rest.ts';
import { codeOf, EXIT, fault, messageOf, Problem, usageError } from '../../store/errors.ts';
import { CONFIG_FILE, resolvePath, type Workspace } from '../../store/workspace.ts';

const DEFAULT_MOST = 1000;

export type Source = { repos: string[] } | { saved: Issue[] };

export type Gathered = { issues: Issue[]; faults: string[] };

async function readInput(workspace: Workspace, from: string, name: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    const input = from === '-' ? process.stdin : fs.createReadStream(resolvePath(from, workspace.cwd, workspace.env));
    for await (const chunk of input) {
      size += chunk.length;
      if (size > LARGEST_ANSWER) throw new Error(`it is over ${LARGEST_ANSWER >> 20} MiB`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw usageError(`${name} cannot be read: ${codeOf(error) === 'ENOENT' ? 'it does not exist' : messageOf(error)}.`);
  }
  const bytes = Buffer.concat(chunks);
  if (!isUtf8(bytes) || bytes.includes(0)) throw usageError(`${name} is not UTF-8 text. Save it as UTF-8.`);
  return new TextDecoder().decode(bytes);
}

/** Checks what the operator asked for, before a run begins. `from` is a file of gh's JSON, or `-` for stdin. */
export async function sourceOf(workspace: Workspace, given: readonly string[] = [], from?: string): Promise<Source> {
  const named = (given.length > 0 ? given : (workspace.config.triage?.repos ?? [])).map(readRepo);
  const repos = [...new Map(named.map((repo) => [repo.toLowerCase(), repo])).values()];
  if (from !== undefined) {
    const name = from === '-' ? 'The input' : from;
    const text = await readInput(workspace, from, name);
    return { saved: savedIssues(workspace, name, text, repos.length === 1 ? repos[0] : undefined) };
  }
  if (repos.length > 0) return { repos };
  throw usageError(
    `There is nothing to read. Set triage.repos in ${CONFIG_FILE}, or give --repo owner/name or --from FILE.`,
  );
}

/** One repository that cannot be read does not hold up the others. */
export async function gather(workspace: Workspace, source: Source, signal?: AbortSignal): Promise<Gathered> {
  if ('saved' in source) return { issues: source.saved, faults: [] };
  const most = workspace.config.triage?.maxIssues ?? DEFAULT_MOST;
  const gathered: Gathered = { issues: [], faults: [] };
  for (const repo of source.repos) {
    try {
      const { issues, isCut } = await openIssues(workspace, repo, most, signal);
      gathered.issues.push(...issues);
      if (isCut)
        workspace.warn(`Only the ${issues.length} most recent issues of ${repo} were read (triage.maxIssues).`);
    } catch (error) {
      if (!(error instanceof Problem) || error.exitCode !== EXIT.fault || signal?.aborted) throw error;
      gathered.faults.push(error.message);
    }
  }
  if (gathered.faults.length === source.repos.length) throw fault([...new Set(gathered.faults)].join('\n'));
  return gathered;
}
