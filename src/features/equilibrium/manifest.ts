// Scores for the dimensions of the operator's life and work, and the equilibrium gates that they close.

import type { Feature } from '../../kit/feature.ts';
import { equilibriumLedger } from './ledger.ts';

export const equilibrium: Feature = {
  uses: ['tasks', 'trust'],
  config: async () => (await import('./config.ts')).config,
  commands: {
    memory: { equilibrium: async () => (await import('./command.ts')).equilibriumCommand },
  },
  ledgers: [equilibriumLedger],
  secrets: ({ equilibrium }) => Object.values(equilibrium?.dimensions ?? {}).map(({ secrets }) => ({ secrets })),
  alertTempo: async () => (await import('./queries.ts')).alertTempo,
  routes: [async () => (await import('./routes.ts')).EQUILIBRIUM_ROUTES],
  pages: async () => (await import('./page.ts')).EQUILIBRIUM_PAGES,
  // The thresholds come first, so that the snapshot is judged by today's.
  chores: {
    update: [
      async () => (await import('./chore.ts')).updateThresholds,
      async () => (await import('./chore.ts')).recordEquilibrium,
    ],
  },
};
