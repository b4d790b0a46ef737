import { setTimeout as sleep } from 'node:timers/promises';
import { Option } from 'commander';
import { hostLabel } from '../../../adapters/hosts/kinds.ts';
import { wallClock } from '../../../base/clock.ts';
import { refusal, usageError } from '../../../base/errors.ts';
import { readBytes, resolvePath } from '../../../base/files.ts';
import type { Part } from '../../../base/markdown.ts';
import { tokenize } from '../../../base/shell.ts';
import { oneLine, printable } from '../../../base/text.ts';
import { declaredJob } from '../../../config/workspace.ts';
import { withActions } from '../../../core/actions/kinds/kinds.ts';
import { warnIfBehind } from '../../../core/fleet.ts';
import { findJobKey, ownJob } from '../../../core/jobs/roster.ts';
import { skipWords, standingSkip } from '../../../core/jobs/skips.ts';
import { CAUSES, type Cause } from '../../../core/runs/events.ts';
import { reapOrphans } from '../../../core/runs/orphans.ts';
import {
  type Launch,
  launchById,
  launchesCalled,
  launchesSince,
  newestLaunches,
  shortId,
} from '../../../core/runs/queries.ts';
import { logPath } from '../../../core/runs/run-files.ts';
import type { Store } from '../../../core/workspace/store.ts';
import { type CommonOptions, type Definition, present, wholeNumber } from '../../../kit/cli/command.ts';
import { isTerminal, printJson, write } from '../../../kit/cli/output.ts';
import { toTerminal } from '../../../kit/cli/terminal.ts';
import { runsTable } from '../../../kit/cli/wording.ts';
import { readSince } from '../../../kit/since.ts';
import { USUAL_CALLS } from '../../agent-loops/call-list.ts';
import { outcomeOf, type RunPage, runJson, runPage, runPageJson } from '../../agent-loops/run-page.ts';
import { pageText, resultText, stepText } from '../../agent-loops/run-screen.ts';

const USUAL_RUNS = 20;

type Options = CommonOptions & { limit?: number; follow?: boolean; failed?: boolean; cause?: Cause; since?: string };

export const runsCommand: Definition = (command) => {
  command
    .description('list the latest runs, newest first; "runs show ID" has all about one')
    .usage('[options] [job] | show <id> [--follow]')
    .argument('[job]')
    .argument('[id]')
    .option('--failed', 'only those that failed or timed out')
    .addOption(new Option('--cause <cause>', 'only those that failed for this cause').choices(CAUSES))
    .option('--since <when>', 'only those since 7d, 12h, or an ISO 8601 date or time')
    .option('--follow', 'with show: print its steps as they happen, until it ends')
    .option(
      '-n, --limit <count>',
      `how many runs (default: ${USUAL_RUNS}), or with show how many calls (default: ${USUAL_CALLS})`,
      wholeNumber,
    );
  const example = 'loopkeeper runs digest -n 5';
  command.reads<Options>(example, async (store, options, job?: string, id?: string) => {
    // A job may be called show.
    if (job === 'show' && id !== undefined) return showRun(store, id, options);
    if (id !== undefined || (job === 'show' && !ownJob(store, job)))
      throw usageError('Give a job, or "show" and the id of a run.');
    reapOrphans(store);
    warnIfBehind(store);
    const key = job === undefined ? undefined : findJobKey(store, job);
    const { limit = USUAL_RUNS, failed, cause, since } = options;
    const isFiltered = (failed ?? cause ?? since) !== undefined;
    const found = isFiltered
      ? launchesSince(
          store,
          { job: key, failed, cause, since: since === undefined ? 0 : readSince(store, since) },
          limit,
        )
      : newestLaunches(store, key, limit);
    const skip = key === undefined ? undefined : standingSkip(store, key);
    const zone = store.config.timezone;
    present(options, { runs: found.map((run) => runJson(store, run)) }, () => {
      const parts: Part[] = [
        found.length > 0
          ? { table: runsTable(store, found, (run) => outcomeOf(store, run)) }
          : { text: isFiltered ? 'No run matches.' : 'No runs yet.' },
      ];
      if (skip?.latest) parts.push({ text: skipWords(skip).join(` ${wallClock(Date.parse(skip.ts), zone)}: `) });
      return toTerminal(parts, store.env);
    });
  });
};

/** How far back `--failed` looks. Older runs have long since lost their logs. */
const RUNS_SEARCHED = 1000;

/** As the list of runs prints it. */
const byShortId = (store: Store, job: string, id: string): Launch | undefined =>
  launchesCalled(store, id, RUNS_SEARCHED).find((launch) => launch.job === job && shortId(launch.run) === id);

function chooseRun(store: Store, job: string, { run: id, failed }: { run?: string; failed?: boolean }): Launch {
  const key = findJobKey(store, job);
  const candidates =
    id === undefined
      ? newestLaunches(store, key, failed ? RUNS_SEARCHED : 20)
      : [launchById(store, id) ?? byShortId(store, job, id)];
  const run = candidates.find(
    (each) => each && each.type !== 'run.claimed' && (!failed || ('status' in each && each.status !== 'ok')),
  );
  if (!run || (id !== undefined && run.job !== job)) {
    throw refusal(
      `${job} has no ${failed ? 'failed ' : ''}run${id === undefined ? '' : ` ${oneLine(id, 60)}`} on record.`,
    );
  }
  if ('host' in run && run.host) throw refusal(`${job} runs in ${hostLabel(run.host)}, which keeps its output.`);
  if (run.machine) throw refusal(`Run ${shortId(run.run)} of ${job} was on ${run.machine}, which keeps its output.`);
  return run;
}

/** What a command sends to a file by itself never reaches the log. */
function redirectionHint(store: Store, job: string): string {
  const { command, cwd } = declaredJob(store, job) ?? {};
  const tokens = (typeof command === 'string' && tokenize(command)) || [];
  if (!tokens.some(({ kind, text }) => kind === 'redirect' && text.endsWith('>'))) return '';
  // All of it, since it may change its folder first.
  const where = cwd === undefined ? '' : `, and starts in ${resolvePath(cwd, store.home, store.env)}`;
  return ` Its command sends output elsewhere${where}: ${oneLine(store.redact(String(command)), 500)}`;
}

export const logsCommand: Definition = (command) => {
  command
    .description("print the output of a job's latest run")
    .argument('<job>')
    .option('--failed', 'of its latest run that was not ok')
    .option('--run <id>', 'of this run');
  const example = 'loopkeeper logs digest --failed';
  command.reads<{ run?: string; failed?: boolean }>(example, (store, options, job: string) => {
    const run = chooseRun(store, job, options);
    const file = logPath(store, run);
    const bytes = readBytes(file);
    if (!bytes && 'log' in run && run.log)
      throw refusal(`The log of run ${run.run} is gone. logs.keep sets how many stay.`);
    if (options.json)
      printJson({ job, run: run.run, file: bytes ? file : null, output: bytes?.toString('utf8') ?? '' });
    else if (!bytes) store.warn(`Run ${run.run} of ${job} has printed nothing.${redirectionHint(store, job)}`);
    else if (!options.quiet) write(1, isTerminal() ? printable(bytes.toString('utf8')) : bytes);
  });
};

const POLL_MS = 250;

/** `store` is a dry run's, which shows a dead run as one and writes nothing. */
async function showRun(store: Store, id: string, options: Options): Promise<void> {
  const look = (): RunPage => {
    store.close();
    reapOrphans(store);
    return runPage(store, id, { most: options.limit ?? USUAL_CALLS });
  };
  let page = look();
  const follows = options.follow && page.status === 'running';
  // A command's calls take their places among its steps as they end, so a count of those told would not do.
  for (let told: string[] = []; follows; page = look()) {
    const lines = page.timeline.map((step) => JSON.stringify(step));
    for (const [i, step] of page.timeline.entries()) {
      const at = told.indexOf(lines[i] ?? '');
      if (at >= 0) told.splice(at, 1);
      else if (!options.json && !options.quiet && !/^After \d+ earlier/.test(step.message))
        write(1, `${stepText(store, step)}\n`);
    }
    told = lines;
    if (page.status !== 'running') break;
    await sleep(POLL_MS);
  }
  const loaded = await withActions(store);
  present(options, runPageJson(page), () =>
    follows && page.timeline.length > 0 ? `\n${resultText(loaded, page)}` : pageText(loaded, page),
  );
}
