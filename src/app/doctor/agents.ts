import fs from 'node:fs';
import { modelNameFor } from '../../adapters/models/model-terms.ts';
import { resolvePath } from '../../base/files.ts';
import { isAgent } from '../../config/features.ts';
import { isEnabled } from '../../config/keys/job.ts';
import { declaredJob, type Workspace } from '../../config/workspace.ts';
import { agentLoop } from '../../features/agent-loops/loops-folder.ts';
import { commandTroubles } from './commands.ts';
import { type DoctorFinding, problem, type SetupProblem, warning } from './finding.ts';
import { placeOf, variablesOf } from './surroundings.ts';

function troublesOf(workspace: Workspace, job: string): SetupProblem[] {
  const loop = agentLoop(workspace, job);
  if (loop?.problem) return [problem(loop.problem, 'Mend that. Until then its runs fail.')];
  const { cwd = '.', env, contract, mustUpdate } = declaredJob(workspace, job) ?? {};
  const { read = [], commands = {} } = loop?.settings ?? workspace.config.executive ?? {};
  const folder = resolvePath(cwd, workspace.home, workspace.env);
  const absent = read.map((each) => resolvePath(each, folder, workspace.env)).filter((each) => !fs.existsSync(each));
  return [
    ...(modelNameFor(workspace, job)
      ? []
      : [problem('it needs a model.', 'loopkeeper config set model.backend anthropic')]),
    ...absent.map((each) => warning(`it reads ${each}, which does not exist.`, 'Correct "read".')),
    ...Object.values(commands).flatMap((argv) =>
      commandTroubles(argv, placeOf(workspace, job, folder), variablesOf(workspace, env)),
    ),
    ...((contract ?? mustUpdate)
      ? [warning('a contract is checked only for a command.', 'Make it one of its criteria.')]
      : []),
  ];
}

/** Says nothing of a workspace that has no agent loop, or whose loops are sound. */
export function checkAgents(workspace: Workspace): DoctorFinding[] {
  return Object.entries(workspace.config.jobs ?? {})
    .filter(([job, settings]) => isEnabled(settings) && isAgent(workspace, job))
    .flatMap(([job]) =>
      troublesOf(workspace, job).map((each) => ({ ...each, message: `${job}: ${each.message}`, jobs: [job] })),
    );
}
