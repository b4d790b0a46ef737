// The firebreak's part in the one decision.
import type { Stage } from '../../core/actions/ledger.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Domain } from './domains.ts';
import { levelAt, modeAt, trustScoreText } from './rules.ts';
import { trustStanding } from './scores.ts';

/** `job` is the one whose run filed the action, as we recorded it. A label in a proposal is no mandate. */
export function firebreak(store: Store, domain: Domain, job: string | undefined): Stage {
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
