// gbrain through its CLI, one process at a time. `dream`, `sync` and `put` are never called: each can write to the
// folder that the operator has tied to the brain, even when no folder is named.
import { iso, MINUTE, SECOND } from '../../../../base/clock.ts';
import { fault, messageOf, usageError } from '../../../../base/errors.ts';
import { argvOf, callProgram, type ProgramReply } from '../../../../base/processes/program.ts';
import { isRecord, oneLine } from '../../../../base/text.ts';
import type { Command } from '../../../../config/schema.ts';
import { namedSecrets, type Workspace } from '../../../../config/workspace.ts';
import type { Brain, Hit } from '../brain.ts';
import {
  anomaliesIn,
  countsIn,
  type GbrainFields,
  gbrainAnswerIn,
  isList,
  isOurs,
  refusalsIn,
  slugOf,
  textOfAnswer,
  withCopies,
} from './answers.ts';

const CALL_TIMEOUT_MS = 3 * MINUTE;
const EMBED_TIMEOUT_MS = 30 * MINUTE;
const PAGE_SIZE = 50;

/** A call takes seconds, and a digest has room for only so much. */
const MOST_LISTED = 500;
const MOST_READ = 5;

type Fits<T> = (answer: unknown) => answer is T;

export function gbrainCli(
  command: Command,
  secrets: readonly string[] | undefined,
  workspace: Workspace,
  signal?: AbortSignal,
): Brain {
  const { home: cwd, redact, dryRun } = workspace;
  const env = { ...workspace.env };
  try {
    Object.assign(env, namedSecrets(workspace, secrets));
  } catch (error) {
    throw usageError(`gbrain cannot be called: ${messageOf(error)}`);
  }

  const call = (args: string[], timeoutMs = CALL_TIMEOUT_MS): Promise<ProgramReply> =>
    callProgram(argvOf(command, ...args), { env, cwd, timeoutMs, signal });

  function failed(what: string, { failure, stdout, stderr }: ProgramReply): Error {
    const withoutProgress = stderr.replace(/^(?:\[\w+\.\w+\]|\[gbrain phase\]|Found \d+ ).*$/gm, '').trim();
    const cause = oneLine(redact(withoutProgress || stdout), 400);
    return fault(`gbrain ${what} ${failure ?? 'gave no usable answer'}${cause && `: ${cause}`}`);
  }

  function read<T>(what: string, reply: ProgramReply, fits: Fits<T>): T {
    const answer = gbrainAnswerIn(reply.stdout);
    if (reply.failure || !fits(answer)) throw failed(what, reply);
    return answer;
  }

  /** `get`, `list` and `stats` ignore --json, and their operations do not. */
  const operate = async <T>(operation: string, params: GbrainFields, fits: Fits<T>): Promise<T> =>
    read(operation, await call(['call', operation, JSON.stringify(params)]), fits);

  /** Newest first, which is gbrain's default. */
  async function updatedSince(since: number): Promise<GbrainFields[]> {
    const rows: GbrainFields[] = [];
    for (;;) {
      const params = { updated_after: iso(since), limit: PAGE_SIZE, offset: rows.length };
      const more = await operate('list_pages', params, isList);
      rows.push(...more);
      if (more.length < PAGE_SIZE || rows.length >= MOST_LISTED) return rows;
    }
  }

  return {
    name: 'gbrain',

    async put(pages) {
      if (dryRun || pages.length === 0) return new Map();
      // Embedding comes apart, so that a provider's outage does not keep pages out.
      const reply = await withCopies(pages, (folder) =>
        call(['import', folder, '--no-embed', '--json'], CALL_TIMEOUT_MS + pages.length * SECOND),
      );
      return refusalsIn(read('import', reply, isRecord), redact(reply.stderr), pages);
    },

    async remove(names) {
      if (dryRun) return;
      for (const name of names) {
        const reply = await call(['delete', slugOf(name)]);
        if (reply.failure && !reply.stderr.includes('page_not_found')) throw failed('delete', reply);
      }
    },

    async consolidate() {
      if (dryRun) return;
      const reply = await call(['embed', '--stale'], EMBED_TIMEOUT_MS);
      if (reply.failure) throw failed('embed', reply);
    },

    async writtenByOthers(since) {
      const hits: Hit[] = [];
      for (const row of await updatedSince(since)) {
        const slug = textOfAnswer(row, 'slug');
        if (isOurs(slug)) continue;
        const page = hits.length < MOST_READ ? await operate('get_page', { slug }, isRecord) : {};
        hits.push({ page: slug, excerpt: textOfAnswer(page, 'compiled_truth') || textOfAnswer(row, 'title') });
      }
      return hits;
    },

    async search(query, most) {
      // A leading dash would make the query a flag.
      const reply = await call(['search', query.replace(/^[\s-]+/, ''), '--json', '--limit', String(most)]);
      const rows = !reply.failure && reply.stdout.startsWith('No results') ? [] : read('search', reply, isList);
      return rows.slice(0, most).map((row) => ({
        page: textOfAnswer(row, isOurs(textOfAnswer(row, 'slug')) ? 'title' : 'slug'),
        excerpt: textOfAnswer(row, 'chunk_text'),
      }));
    },

    statistics: async () => countsIn(await operate('get_stats', {}, isRecord)),

    async examine() {
      // A failed check may set the exit code, and the report still stands.
      const reply = await call(['doctor', '--json']);
      const answer = gbrainAnswerIn(reply.stdout);
      if (!isRecord(answer) || !isList(answer.checks)) throw failed('doctor', reply);
      return anomaliesIn(answer.checks);
    },
  };
}
