// One long goal, with a reflection for each day.
import type { Feature } from '../../kit/feature.ts';

export const GOALS = 'goals.jsonl';

export const goal: Feature = {
  uses: ['equilibrium'],
  config: () => import('./config.ts'),
  commands: { memory: { goal: async () => (await import('./command.ts')).goalCommand } },
  ledgers: [GOALS],
  routes: [async () => (await import('./routes.ts')).GOAL_ROUTES],
};
