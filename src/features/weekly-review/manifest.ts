// A page and a letter on the last seven days.
import type { Feature } from '../../kit/feature.ts';

export const weeklyReview: Feature = {
  uses: ['equilibrium', 'trust'],
  commands: { memory: { 'weekly-review': async () => (await import('./command.ts')).weeklyReviewCommand } },
  routes: [async () => (await import('./routes.ts')).REVIEW_ROUTES],
  chores: { update: [async () => (await import('./review.ts')).reviewIfDue] },
  alertKinds: { review: { life: 'letter', many: 'weekly reviews' } },
};

declare module '../../core/alerts/events.ts' {
  interface FeatureAlerts {
    review: 'letter';
  }
}
