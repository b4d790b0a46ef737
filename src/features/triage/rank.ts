// Which issues matter most: a pure function of their labels, reactions and age.
import type { Issue } from '../../adapters/github/records.ts';
import { DAY } from '../../base/clock.ts';
import type { Config } from '../../config/schema.ts';
import { TRIAGE } from './config.ts';

const LABEL_POINTS = {
  security: 40,
  critical: 40,
  urgent: 40,
  p0: 40,
  regression: 30,
  high: 25,
  p1: 25,
  bug: 20,
  crash: 20,
  medium: 10,
  p2: 10,
  enhancement: 5,
  feature: 5,
};

/** For each doubling of the votes, so that a crowd counts and cannot bury everything else. */
const VOTE_POINTS = 10;

/** Waiting breaks ties, and never outranks a bug. */
const AGE = { pointsADay: 1 / 7, mostPoints: 10 };

export type Ranked = {
  issue: Issue;
  ageDays: number | undefined;
  points: { labels: number; reactions: number; age: number };
  score: number;
};

const plain = (label: string): string => label.toLowerCase().replace(/[\s_'’-]/g, '');

/** In `effort: high` or `size/medium`, the word says how hard the work is and not how much it matters. */
const NOT_A_PRIORITY = /\b(effort|size|complexity|difficulty|estimate|confidence)\s*[:/]|^e-/i;

/** The whole label first. Then `type: Bug`, `kind/bug`, `C-bug` and `🐛 bug` are all `bug`, and `not-a-bug` is not. */
function readings(label: string): string[] {
  if (NOT_A_PRIORITY.test(label)) return [plain(label)];
  const last = (label.split(/[:/]/).findLast((part) => /\p{L}/u.test(part)) ?? '').replace(/^[a-z]-(?=\w{3})/i, '');
  return [plain(label), plain(last).replace(/^priority|priority$|[^\p{L}\p{N}]/gu, '')];
}

const tenths = (points: number): number => Math.round(points * 10) / 10;

/** Highest first; of equals, the older. Issues with a label to skip are left out. */
export function rank(issues: readonly Issue[], settings: Config['triage'] = {}, now: number): Ranked[] {
  const skipped = new Set((settings.skipLabels ?? TRIAGE.defaults.skipLabels).map(plain));
  const weights = new Map(
    [...Object.entries(LABEL_POINTS), ...Object.entries(settings.labels ?? {})].map(([name, n]) => [plain(name), n]),
  );
  /** `bug` and `type: bug` on one issue say one thing. */
  const weigh = (labels: readonly string[]): number => {
    const meant = new Set(labels.flatMap((label) => readings(label).find((name) => weights.has(name)) ?? []));
    return [...meant].reduce((sum, name) => sum + (weights.get(name) ?? 0), 0);
  };
  return issues
    .filter(({ labels }) => !labels.flatMap(readings).some((name) => skipped.has(name)))
    .map((issue): Ranked => {
      const { labels, votes, createdAt } = issue;
      const ageDays = createdAt === undefined ? undefined : Math.max(0, Math.floor((now - createdAt) / DAY));
      const points = {
        labels: weigh(labels),
        reactions: tenths(Math.sign(votes) * VOTE_POINTS * Math.log2(1 + Math.abs(votes))),
        age: tenths(Math.min((ageDays ?? 0) * AGE.pointsADay, AGE.mostPoints)),
      };
      return { issue, ageDays, points, score: tenths(points.labels + points.reactions + points.age) };
    })
    .sort((a, b) => b.score - a.score || (b.ageDays ?? 0) - (a.ageDays ?? 0) || a.issue.number - b.issue.number);
}
