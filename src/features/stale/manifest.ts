// Finds the lines of an agent's instructions that are no longer true.
import type { Feature } from '../../kit/feature.ts';

export const stale: Feature = {
  config: () => import('./config.ts'),
  commands: { memory: { stale: async () => (await import('./command.ts')).staleCommand } },
  chores: { update: [async () => (await import('./stale.ts')).findStaleLines] },
};
