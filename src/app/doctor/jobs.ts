import fs from 'node:fs';
import path from 'node:path';
import { evaluatorFor, modelNameFor } from '../../adapters/models/model-terms.ts';
import { type Origins, readOrigins } from '../../adapters/schedulers/crontab/record.ts';
import { crontabEditor } from '../../adapters/schedulers/crontab/self-edit.ts';
import { DAY, withinHours } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { resolvePath } from '../../base/files.ts';
import { count, some, usd } from '../../base/format.ts';
import { parseSchedule, slotsBetween } from '../../base/schedule.ts';
import { shellWord } from '../../base/text.ts';
import { isAgent, isEnabled } from '../../config/features.ts';
import { whyUnknown } from '../../config/keys/models.ts';
import type { JobConfig } from '../../config/schema.ts';
import { declaredJob, type Workspace } from '../../config/workspace.ts';
import { budgetsOf } from '../../core/money/caps.ts';
import { openStore } from '../../core/workspace/store.ts';
import { agentLoop } from '../../features/agent-loops/loops-folder.ts';
import { connectorNamed } from '../../features/connectors/config.ts';
import { serverOf } from '../../features/connectors/connection.ts';
import { triggerDoubts } from '../../features/triggers/doubts.ts';
import { triggeredJobs } from '../../features/triggers/queue.ts';
import { commandTroubles } from './commands.ts';
import { type DoctorFinding, onlyWarn, orElse, problem, type SetupProblem, warning } from './finding.ts';
import { keyTroubles } from './keys.ts';
import { isFolder, type JobSurroundings, jobSecretTroubles, placesOf, variablesOf } from './programs.ts';
import { soundScripts } from './shell.ts';

function budgetTroubles(workspace: Workspace, { billing = 'api', maxRunUsd = 0 }: JobConfig): SetupProblem[] {
  const budgets = (['daily', 'monthly'] as const).map((kind) => ({
    kind,
    limitUsd: budgetsOf(workspace)[`${kind}Usd`],
  }));
  return budgets.flatMap(({ kind, limitUsd }) => {
    if (billing !== 'api' || limitUsd === undefined || maxRunUsd <= limitUsd) return [];
    const message = `its maxRunUsd, ${usd(maxRunUsd)}, is over the ${kind} budget of ${usd(limitUsd)}, so it never starts.`;
    return problem(message, `Lower maxRunUsd, or raise budget.${kind}Usd.`);
  });
}

/** Settings that are each valid, and together keep the job from ever starting. */
function timingTroubles(workspace: Workspace, { schedule, hours, after = [] }: JobConfig): SetupProblem[] {
  const zone = workspace.config.timezone;
  const now = workspace.now();
  let outside = false;
  if (schedule && hours) {
    for (const slot of slotsBetween(parseSchedule(schedule, zone), now, now + 32 * DAY)) {
      outside = !withinHours(hours, slot, zone);
      if (!outside) break;
    }
  }
  return [
    ...(outside ? [problem('its schedule falls outside its hours, so it never starts.', 'Change one of them.')] : []),
    ...after
      .filter((other) => !isEnabled(declaredJob(workspace, other)))
      .map((other) =>
        problem(`it runs after ${other}, which is disabled.`, `Enable ${other}, or take it out of after.`),
      ),
  ];
}

/** Import leaves such a line alone, but it did not always, and a script can change. */
function originTroubles(workspace: Workspace, { command, env }: JobConfig, place: JobSurroundings): SetupProblem[] {
  if (!command || !crontabEditor(command, place.cwd, { ...variablesOf(workspace, env), PATH: place.path })) return [];
  const fix = 'If it is meant to stop itself, set its "enabled" to false, install again, and give it back its line.';
  return [warning('it was imported, and edits the crontab, where its own line is now only a comment.', fix)];
}

/** What is found out once for all the jobs. */
type Survey = { placeOf: ReturnType<typeof placesOf>; origins: Origins; sound: ReadonlySet<string> };

async function startTroubles(
  workspace: Workspace,
  job: string,
  settings: JobConfig,
  { placeOf, origins, sound }: Survey,
): Promise<SetupProblem[]> {
  const { command, cwd = '.', env, secrets, stdoutFile, stderrFile } = settings;
  const folder = resolvePath(cwd, workspace.home, workspace.env);
  const missing = (what: string, name: string): SetupProblem[] =>
    isFolder(name) ? [] : [problem(`${what} ${name} does not exist.`, `mkdir -p ${shellWord(name)}`)];
  if (!isFolder(folder)) return [...missing('its folder', folder), ...jobSecretTroubles(workspace, secrets)];
  const outputs = [stdoutFile, stderrFile].flatMap((file) => (file ? resolvePath(file, folder, workspace.env) : []));
  const place = placeOf(job, folder);
  return [
    ...(command ? commandTroubles(command, place, variablesOf(workspace, env), sound) : []),
    ...outputs.flatMap((file) => missing("its output's folder", path.dirname(file))),
    ...jobSecretTroubles(workspace, secrets),
    ...(settings.schedule ? await keyTroubles(workspace, settings, place) : []),
    ...(Object.hasOwn(origins.lines, job) ? originTroubles(workspace, settings, place) : []),
  ];
}

const about = (jobs: string[], trouble: SetupProblem): SetupProblem => ({
  ...trouble,
  message: `${some(jobs, 5)}: ${trouble.message}`,
  jobs,
});

/** Many jobs that lack the same program make one finding. */
export async function checkJobs(workspace: Workspace): Promise<DoctorFinding[]> {
  const jobs = Object.entries(workspace.config.jobs ?? {}).filter(([, job]) => isEnabled(job));
  const sound = soundScripts(jobs.flatMap(([, { command }]) => (typeof command === 'string' ? command : [])));
  const survey = { placeOf: placesOf(workspace), origins: readOrigins(workspace), sound };
  const groups = new Map<string, { trouble: SetupProblem; names: Set<string> }>();
  for (const [job, settings] of jobs) {
    // Something else starts such a job, with a folder and an environment that cannot be seen from here.
    const isOurs = settings.schedule !== undefined && settings.command !== undefined;
    const troubles = await startTroubles(workspace, job, settings, survey);
    for (const trouble of [
      ...(isOurs ? troubles : troubles.map(onlyWarn)),
      ...budgetTroubles(workspace, settings),
      ...timingTroubles(workspace, settings),
    ]) {
      const key = JSON.stringify(trouble);
      groups.set(key, { trouble, names: (groups.get(key)?.names ?? new Set<string>()).add(job) });
    }
  }
  const found = [...groups.values()].map(({ trouble, names }) => about([...names], trouble));
  return orElse(
    found,
    jobs.length === 0 ? 'None is declared and enabled.' : `Nothing is missing for ${count(jobs.length, 'job')}.`,
  );
}

function loopTroubles(workspace: Workspace, job: string, placeOf: Survey['placeOf']): SetupProblem[] {
  const loop = agentLoop(workspace, job);
  if (loop?.problem) return [problem(loop.problem, 'Mend that. Until then its runs fail.')];
  const { cwd = '.', env, contract, mustUpdate } = declaredJob(workspace, job) ?? {};
  const { read = [], commands = {}, connectors = {} } = loop?.settings ?? workspace.config.executive ?? {};
  const folder = resolvePath(cwd, workspace.home, workspace.env);
  const absent = read.map((each) => resolvePath(each, folder, workspace.env)).filter((each) => !fs.existsSync(each));
  const model = modelNameFor(workspace, job);
  const choices = new Set(model ? [model, evaluatorFor(workspace, job, model)] : []);
  const unknown = [...choices].flatMap((choice) => whyUnknown(workspace.config, choice) ?? []);
  return [
    ...(model
      ? unknown.map((why) => problem(why, 'Correct that name, or add it under models.'))
      : [problem('it needs a model.', 'loopkeeper config set model.backend anthropic')]),
    ...Object.keys(connectors)
      .filter((name) => connectors[name]?.read && !connectorNamed(workspace.config, name))
      .map((name) => problem(`it reads the connector ${name}, which is not in the config.`, `Add connectors.${name}.`)),
    ...absent.map((each) => warning(`it reads ${each}, which does not exist.`, 'Correct "read".')),
    ...Object.values(commands).flatMap((argv) =>
      commandTroubles(argv, placeOf(job, folder), variablesOf(workspace, env)),
    ),
    ...((contract ?? mustUpdate)
      ? [warning('a contract is checked only for a command.', 'Make it one of its criteria.')]
      : []),
  ];
}

/** Says nothing of a workspace that has no agent loop, or whose loops are sound. */
export function checkAgents(workspace: Workspace): DoctorFinding[] {
  const placeOf = placesOf(workspace);
  return Object.entries(workspace.config.jobs ?? {})
    .filter(([job, settings]) => isEnabled(settings) && isAgent(workspace, job))
    .flatMap(([job]) => loopTroubles(workspace, job, placeOf).map((each) => about([job], each)));
}

export async function checkTriggers(workspace: Workspace): Promise<DoctorFinding[]> {
  if (triggeredJobs(workspace).length === 0) return [];
  const store = await openStore(workspace);
  const doubts = triggerDoubts(store);
  store.close();
  return doubts.map((doubt) => warning(doubt, 'Correct it. Until then, that starts nothing.'));
}

/** No server is started or reached. */
export function checkConnectors(workspace: Workspace): DoctorFinding[] {
  return Object.entries(workspace.config.connectors ?? {}).flatMap(([name, { env }]) => {
    const its = (trouble: SetupProblem) => ({ ...trouble, message: `The connector ${name}: ${trouble.message}` });
    try {
      const server = serverOf(workspace, name);
      if ('url' in server) return [];
      const place = placesOf(workspace)('', server.cwd);
      return commandTroubles(server.argv, { ...place, path: env?.PATH ?? place.path }, variablesOf(workspace, env)).map(
        its,
      );
    } catch (error) {
      return its(problem(`${messageOf(error)}.`, `Mend that, or correct connectors.${name}.`));
    }
  });
}
