// Trust's part in the life of an action: its domain, the firebreak, and what its outcome earns or costs.
import type { Stage } from '../../core/actions/ledger.ts';
import type { ActionHooks } from '../../core/hooks.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Line } from '../../ledger/lines.ts';
import type { TrustChanged } from './ledger.ts';
import { trustChangesOf } from './queries.ts';
import { levelAt, modeAt, trustOutcomeOf, trustScoreText } from './rules.ts';
import { type Domain, domainOf, domainsOf, trustLines, trustStanding } from './scores.ts';
import { settleTrust } from './settle.ts';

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
  const mandate = mandated
    ? `${job} is in trustedTasks`
    : job
      ? `${job} is not in trustedTasks`
      : 'no trusted task filed it';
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
