// Whether a run used a model in a way that no figure covers, and what to tell the operator about that.
import { AGENTS } from '../../adapters/agents/agents.ts';
import { oneLine } from '../../base/text.ts';
import type { AgentLaunch } from './launches.ts';
import type { Priced } from './tally.ts';

export type UsageEvidence = {
  launches: readonly AgentLaunch[];
  /** The reports that the meter's calls do not cover. */
  reports: readonly Priced[];
  /** What is wrong with its usage file. */
  problem: string | undefined;
  isMetered: boolean;
  /** A call of this run reached the meter, or may yet. */
  sawCalls: boolean;
  /** The meter saw the calls of the job's earlier runs. */
  wasSeen: boolean;
  /** The job is declared or known to spend real money. */
  isPaid: boolean;
  ending: 'ok' | 'idle' | 'failed' | 'stopped';
};

const BY_FILE = 'Have it write its usage to $LOOPKEEPER_USAGE_FILE';
const OR_BILLING = 'or set its billing to subscription or none';

function unseenAgent({ launches, reports, sawCalls, wasSeen, ending }: UsageEvidence): AgentLaunch | undefined {
  // A usage file speaks for the whole job.
  const hasFigure = ({ name }: AgentLaunch): boolean =>
    reports.some(({ agent, usd }) => usd !== undefined && (agent?.name ?? name) === name);
  const mayHaveSpent = ({ started, bypass, doubt, shimmed }: AgentLaunch): boolean => {
    if (!started && (shimmed || ending === 'idle')) return false;
    if (bypass || doubt) return Boolean(bypass) || !sawCalls;
    // When the meter has seen a job before, its silence means that the agent was not needed, or failed to start.
    return !sawCalls && (!wasSeen || ending === 'stopped' || (started === true && ending === 'ok'));
  };
  return launches.find((launch) => !launch.billing && !hasFigure(launch) && mayHaveSpent(launch));
}

/** The cause and the remedy, or undefined when nothing is known to be missing. */
export function whyUncounted(evidence: UsageEvidence): string | undefined {
  const { reports, problem, isMetered, sawCalls, wasSeen, isPaid, ending } = evidence;
  if (problem) return `its usage file cannot be read (${problem}). Correct what the job writes there.`;
  const unpriced = reports.find(({ usd, usage }) => usd === undefined && usage.length > 0);
  if (unpriced) {
    const model = unpriced.usage.find((used) => used.model)?.model;
    return model
      ? `${oneLine(model, 100)} has no price. Add it to prices, ${OR_BILLING}.`
      : 'it reported tokens with no model and no cost. Have it give one of the two.';
  }

  const unseen = isMetered ? 'no call came through the meter' : 'it is not metered';
  const launch = unseenAgent(evidence);
  if (launch) {
    const { name, doubt, bypass } = launch;
    const flag = AGENTS.find((agent) => agent.name === name)?.usageFlag;
    const silence = doubt ? `${doubt}, ${unseen}` : `it uses ${name}, but ${unseen}`;
    const cause = bypass ? `${name} runs past the meter, since ${bypass}` : silence;
    const fix = flag ? `Give ${name} ${flag} and let that reach the job's output` : BY_FILE;
    const byMeter = isMetered ? fix : `Set meter: true or a budget, or ${fix.replace(/^./, (c) => c.toLowerCase())}`;
    return `${cause}, and it ${ending === 'stopped' ? 'was stopped before it gave a' : 'printed no'} cost. ${byMeter}, ${OR_BILLING}.`;
  }
  // Its agents were not needed this time.
  if (evidence.launches.length > 0 && evidence.launches.every(({ shimmed }) => shimmed)) return undefined;
  const isSilent = !sawCalls && reports.every(({ usd }) => usd === undefined) && (!wasSeen || ending === 'stopped');
  return isPaid && isSilent ? `${unseen}, and it reported no cost. ${BY_FILE}, ${OR_BILLING}.` : undefined;
}
