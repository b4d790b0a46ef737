import { count } from '../../base/format.ts';
import type { Skip } from '../../core/jobs/gate-rules.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { End } from './ledger.ts';
import { agentLoop } from './loops-folder.ts';
import { EXECUTIVE } from './manifest.ts';
import { attemptsOf, recordedEnd } from './queries.ts';

/** A loop has failed once this many runs in a row have used the model and come to nothing. */
const FAILURES_TO_END = 5;

/** The ends that follow from counting are worked out afresh, so that a killed run counts and more `attempts` revive. */
export function endOf(store: Store, job: string): End | undefined {
  const recorded = recordedEnd(store, job);
  const allowed = agentLoop(store, job)?.settings.attempts;
  if (recorded === 'issue-closed' || (recorded === 'goal-reached' && allowed)) return recorded;
  if (job === EXECUTIVE) return undefined;
  const attempts = attemptsOf(store, job, Math.max(allowed ?? 0, FAILURES_TO_END));
  if (allowed && attempts.length >= allowed) return 'max-runs';
  const latest = attempts.slice(0, FAILURES_TO_END);
  return latest.filter(({ conclusion }) => !conclusion).length === FAILURES_TO_END ? 'failed' : undefined;
}

export function endText(store: Store, job: string, end: End): string {
  const { attempts = 0, issue = 'its issue' } = agentLoop(store, job)?.settings ?? {};
  return {
    'goal-reached': 'it has reached its goal',
    'max-runs': `it has had its ${count(attempts, 'attempt')} without reaching its goal`,
    'issue-closed': `${issue} is closed`,
    failed: `${FAILURES_TO_END} runs in a row used the model and gave no report`,
  }[end];
}

export function endedObjection(store: Store, job: string): Skip | undefined {
  const end = endOf(store, job);
  return (
    end && { skip: 'ended', reason: `${endText(store, job, end)}. "loopkeeper loops resume ${job}" starts it afresh.` }
  );
}
