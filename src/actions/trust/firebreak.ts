// The firebreak's part in the one decision.
import type { Action, Stage } from '../../store/ledgers/actions.ts';
import type { Store } from '../../store/store.ts';
import { headline } from '../proposal.ts';
import type { Domain } from './domains.ts';
import { levelAt, modeAt, scoreText } from './rules.ts';
import { standingOf } from './scores.ts';

/** `job` is the one whose run filed the action, as we recorded it. A label in a proposal is no mandate. */
export function firebreak(store: Store, domain: Domain, job: string | undefined): Stage {
  const { score } = standingOf(store, domain);
  const level = levelAt(score, domain);
  const mandated = job !== undefined && (store.config.trustedTasks ?? []).includes(job);
  const mandate = mandated
    ? `${job} is in trustedTasks`
    : job
      ? `${job} is not in trustedTasks`
      : 'no trusted task filed it';
  const why = [
    `trust in ${domain.name} is ${scoreText(score)}, and its firebreak is ${level}`,
    level === 'block' && `"loopkeeper trust set ${domain.name} SCORE" gives it another chance`,
    modeAt(level, true) !== modeAt(level, false) && mandate,
  ];
  return { stage: 'firebreak', level, mode: modeAt(level, mandated), why: why.filter(Boolean).join('; ') };
}

/** Tells the operator of an action that went ahead by itself at the level `warn`. */
export async function warnOf(store: Store, action: Action): Promise<void> {
  const stage = action.stages?.find(({ level }) => level === 'warn');
  if (!stage || action.by !== 'policy' || action.appliedAt === null || store.dryRun) return;
  const { tell } = await import('../../alerts/tell.ts');
  const message = `${headline(action)} went ahead by itself (${stage.why}). See: loopkeeper why ${action.id}`;
  await tell(store, { kind: 'notice', subject: `${action.id} warn`, name: action.domain ?? action.kind, message });
}
