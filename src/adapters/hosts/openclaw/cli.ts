import { fault } from '../../../base/errors.ts';
import { argvOf, callProgram } from '../../../base/processes/program.ts';
import { type Fields, isRecord, oneLine, tryJson } from '../../../base/text.ts';
import type { Command } from '../../../config/schema.ts';
import type { Workspace } from '../../../config/workspace.ts';
import type { Host } from '../host.ts';
import { jobRowsIn, type OpenClawJob, type OpenClawRow, readJob, runsIn } from './jobs.ts';
import { OPENCLAW } from './kind.ts';

const PAGE_SIZE = 200;
const CALL_TIMEOUT_MS = 90_000;

export type OpenClawCalls = ReturnType<typeof openClawCalls>;

/** The ways to ask OpenClaw's CLI. Each gives its JSON answer or throws a fault. */
export function openClawCalls(command: Command, workspace: Workspace, signal?: AbortSignal) {
  const { env, home: cwd, redact } = workspace;

  async function call(...args: string[]): Promise<Fields> {
    const invocation = { env, cwd, timeoutMs: CALL_TIMEOUT_MS, signal };
    const { stdout, stderr, failure } = await callProgram(argvOf(command, ...args), invocation);
    // Plugins may log to stdout ahead of the answer.
    const answer = tryJson(stdout) ?? tryJson(stdout.slice(stdout.search(/^\{/m)));
    if (!failure && isRecord(answer) && answer.ok !== false) return answer;
    const stated = isRecord(answer) && isRecord(answer.error) ? String(answer.error.message) : undefined;
    const cause = oneLine(redact(stated ?? (stderr || stdout)), 300);
    throw fault(`openclaw ${args.slice(0, 3).join(' ')} ${failure ?? 'gave no usable answer'}${cause && `: ${cause}`}`);
  }

  const rpc = (method: string, params: Fields): Promise<Fields> =>
    call('gateway', 'call', method, '--json', '--params', JSON.stringify(params));

  /** Gathers the list under `key`, page after page, until there is no more or `enough` says so. */
  async function gather(
    key: string,
    page: (offset: number) => Promise<Fields>,
    enough: (rows: unknown[]) => boolean = () => false,
  ): Promise<unknown[]> {
    const all: unknown[] = [];
    for (;;) {
      const { [key]: rows, hasMore } = await page(all.length);
      if (!Array.isArray(rows)) throw fault(`OpenClaw's answer has no "${key}" list.`);
      all.push(...rows);
      if (hasMore !== true || rows.length === 0 || enough(rows)) return all;
    }
  }

  const jobRows = (): Promise<unknown[]> =>
    gather('jobs', (offset) =>
      offset === 0
        ? call('cron', 'list', '--all', '--json')
        : rpc('cron.list', { includeDisabled: true, limit: PAGE_SIZE, offset }),
    );

  return { call, rpc, gather, jobRows };
}

/** A running OpenClaw of either generation. A call takes seconds, so everything is read in pages across all jobs. */
export function openClawCli(command: Command, workspace: Workspace, signal?: AbortSignal): Host {
  const { call, rpc, gather, jobRows } = openClawCalls(command, workspace, signal);
  const { warn } = workspace;
  const leftOut: Host['leftOut'] = { skips: [], jobs: [] };
  const numbered = (what: string, values: unknown[]): OpenClawRow[] =>
    values.map((value, i) => ({ where: `OpenClaw's ${what} ${i + 1}`, value }));

  function jobFrom(answer: Fields): OpenClawJob {
    const { value: job, problem } = readJob(answer);
    if (!job) throw fault(`OpenClaw answered an edit with no job: ${problem}.`);
    return job;
  }

  const edit = async ({ jobId }: OpenClawJob, seconds: number): Promise<OpenClawJob> =>
    jobFrom(await call('cron', 'edit', jobId, '--timeout-seconds', String(seconds)));

  return {
    name: OPENCLAW,
    leftOut,
    jobs: async () => jobRowsIn(numbered('job', await jobRows()), leftOut, warn),

    async runs(since) {
      // Pages come newest first, by when each run ended.
      const rows = await gather(
        'entries',
        (offset) => rpc('cron.runs', { scope: 'all', limit: PAGE_SIZE, offset }),
        (page) => page.some((run) => isRecord(run) && Number(run.ts) < since),
      );
      return runsIn(numbered('run', rows), leftOut, warn);
    },

    async setTimeout(hostJob, seconds) {
      const job = hostJob as OpenClawJob;
      // The older generation cannot unset a limit. Its default is the nearest thing.
      if (job.revision === undefined) return edit(job, seconds ?? job.defaultTimeoutSeconds);
      // The newer one refuses the edit if anybody has changed the job since we read it.
      const patch = { payload: { kind: job.payloadKind, timeoutSeconds: seconds } };
      return jobFrom(await rpc('cron.update', { id: job.jobId, expectedConfigRevision: job.revision, patch }));
    },
  };
}
