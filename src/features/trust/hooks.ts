// Trust's part in the life of an action: its domain, the firebreak, and what its outcome and time earn or cost.

import { HOUR } from '../../base/clock.ts';
import { count } from '../../base/format.ts';
import { groupBy } from '../../base/lists.ts';
import { type ActionStore, kindNames, withActions } from '../../core/actions/kinds/kinds.ts';
import type { Stage } from '../../core/actions/ledger.ts';
import { actionById } from '../../core/actions/queries.ts';
import type { ActionHooks } from '../../core/hooks.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Chore } from '../../kit/feature.ts';
import type { Line } from '../../ledger/lines.ts';
import { TRUST } from './config.ts';
import { type TrustChanged, trustLedger } from './ledger.ts';
import { trustChangesOf, uncredited } from './queries.ts';
import { levelAt, modeAt, trustOutcomeOf, trustScoreText } from './rules.ts';
import { type Domain, domainOf, domainsOf, trustLines, trustStanding } from './scores.ts';

declare module '../../core/actions/story.ts' {
  interface ActionStory {
    /** What its outcome did to its domain's trust. */
    trust?: Line<TrustChanged>[];
  }
}

/** `job` is the one whose run filed the action, as we recorded it. A label in a proposal is no mandate. */
function firebreak(store: Store, domain: Domain, job: string | undefined): Stage {
  const { score } = trustStanding(store, domain);
  const level = levelAt(score, domain);
  const mandated = job !== undefined && (store.config.trustedTasks ?? []).includes(job);
  const mandate = job ? `${job} is ${mandated ? '' : 'not '}in trustedTasks` : 'no trusted task filed it';
  const why = [
    `trust in ${domain.name} is ${trustScoreText(score)}, and its firebreak is ${level}`,
    level === 'block' && `"loopkeeper trust set ${domain.name} SCORE" gives it another chance`,
    modeAt(level, true) !== modeAt(level, false) && mandate,
  ];
  return { stage: 'firebreak', level, mode: modeAt(level, mandated), why: why.filter(Boolean).join('; ') };
}

export const trustHooks: ActionHooks = {
  rank: 2,
  governs: (store) => domainsOf(store).length > 0,
  stages: (store, { domain, job }) =>
    domainsOf(store).flatMap((each) => (each.name === domain ? firebreak(store, each, job) : [])),
  domainOf,
  linesWith: (store, actions, outcome) => trustLines(store, actions, outcome && trustOutcomeOf(outcome)),
  settle: settleTrust,
  story: (store, { id, domain }) => ({ trust: domain === undefined ? undefined : trustChangesOf(store, id) }),
};

/**
 * Records the days of disuse that are owed, and credits the actions that have stood long enough. Only a limit has runs
 * to judge it by. That anything else ran without an error proves little, so the operator gets time to object first.
 */
export function settleTrust(store: ActionStore): TrustChanged[] {
  const domains = domainsOf(store);
  if (domains.length === 0 || store.configProblem) return [];
  const until = store.now() - (store.config.trust?.keptAfterHours ?? TRUST.defaults.keptAfterHours) * HOUR;
  const kinds = kindNames(store).filter((kind) => !store.kinds[kind].hasProbation);
  return store.transact(() => {
    const lines = domains.flatMap((domain) => {
      const kept = uncredited(store, domain.name, kinds, until).flatMap((id) => actionById(store, id) ?? []);
      return kept.length > 0 ? trustLines(store, kept, 'kept') : trustStanding(store, domain).owed;
    });
    store.append(trustLedger, ...lines);
    return lines;
  });
}

export const updateTrust: Chore = async (store) => {
  const moves = settleTrust(await withActions(store)).filter(({ from, to }) => from !== to);
  return [...groupBy(moves, ({ domain }) => domain)].map(([domain, lines]) => {
    const kept = lines.filter(({ cause }) => cause === 'kept').length;
    const causes = [lines.find(({ cause }) => cause === 'unused')?.why, kept > 0 && count(kept, 'kept action')];
    const [from, to] = [lines[0]?.from ?? 0, lines.at(-1)?.to ?? 0].map(trustScoreText);
    return `Trust in ${domain} ${store.dryRun ? 'would go' : 'went'} from ${from} to ${to}, for ${causes.filter(Boolean).join(' and ')}.`;
  });
};
