// Listing, sending and silencing alerts.
import type { Feature } from '../../kit/feature.ts';

export const alerts: Feature = {
  commands: { daily: { alerts: async () => (await import('./command.ts')).alertsCommand } },
  routes: [async () => (await import('./routes.ts')).ALERT_ROUTES],
  chores: { update: [async () => (await import('./chore.ts')).updateBreaker] },
};
