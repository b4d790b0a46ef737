// What a crontab should hold, given what it holds now. Nothing here writes.
import { hasNotifier, type Workspace } from '../../../config/workspace.ts';
import { renderCrontabBlock } from './block.ts';
import { hasMailer, localDaemon } from './daemon.ts';
import { variablesRead } from './dialect.ts';
import { markedJobs, markedLines } from './marks.ts';
import { type Origins, readOrigins } from './origins.ts';
import { type Installation, readInstallation, type Tools } from './record.ts';
import { ownCall, startsJob, withoutRivals } from './rivals.ts';
import { siteOf } from './site.ts';
import { withTools } from './starter.ts';
import { crontabText, type JobLine, variablesAfter } from './syntax.ts';
import { crossing } from './zones.ts';

export type InstallPlan = {
  /** The whole crontab, with the block in it. */
  text: string;
  block: string[];
  hadBlock: boolean;
  installation: Omit<Installation, 'since'>;
  /** The warnings about jobs that something else schedules too. */
  rivalry: string[];
  warnings: string[];
};

export const NO_ROUTE =
  'Alerts have no route: nobody will hear when a job stops. Set notify.command or notify.webhook in loopkeeper.yaml';

function routeWarning(workspace: Workspace, mailto: string | undefined): string[] {
  if (hasNotifier(workspace)) return [];
  if (mailto === '') return [`${NO_ROUTE}. The empty MAILTO above our block turns cron's mail off.`];
  if (mailto === undefined) return [`${NO_ROUTE}, or MAILTO at the top of the crontab.`];
  return hasMailer(workspace.env.PATH ?? '') ? [] : [`${NO_ROUTE}. MAILTO is set, but cron has no sendmail to use.`];
}

/** The block stays where it is. A new one goes last, where it gets the operator's MAILTO. */
export function planBlock(
  workspace: Workspace,
  table: { name: string; text: string },
  tools: Tools,
  origins: Origins = readOrigins(workspace),
): InstallPlan {
  const [site, daemon] = [siteOf(workspace), localDaemon(workspace.env)];
  const lines = markedLines(table.text, table.name);
  const start = lines.findIndex(({ block }) => block === site.id);
  const marked = markedJobs(lines, site);
  const isWrapped = (line: JobLine): boolean => {
    const job = ownCall(workspace, line)?.job ?? '';
    return marked.includes(job) && startsJob(workspace, site, line, job);
  };
  const others = lines
    .filter(({ block }) => block !== site.id)
    .map((line) => (line.kind === 'job' && !line.block && isWrapped(line) ? withTools(line, tools) : line.raw));
  const before = start < 0 ? others : others.slice(0, start);
  const above = variablesRead(daemon.dialect, variablesAfter(before));

  const { entries, warnings } = withoutRivals(workspace, lines, origins);
  const jobs = entries.map(({ job }) => job);
  const imported = jobs.filter((job) => Object.hasOwn(origins.lines, job) || marked.includes(job));
  const zones = crossing(workspace.config.timezone ?? daemon.zone, daemon.zone, workspace.now());
  const block = renderCrontabBlock(entries, { site, tools, daemon, zones, above, imported });

  if (readInstallation(workspace, 'systemd')) {
    warnings.push('These jobs would be scheduled twice: systemd has them too. Run "loopkeeper systemd --remove".');
  }
  return {
    text: crontabText([...before, ...block, ...others.slice(before.length)]),
    block,
    hadBlock: start >= 0,
    installation: { node: tools.node, launchers: tools.launchers, path: tools.path, jobs, imported },
    rivalry: warnings,
    warnings: [...warnings, ...routeWarning(workspace, above.MAILTO)],
  };
}
