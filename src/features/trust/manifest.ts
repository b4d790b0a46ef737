// Scores that let more or fewer changes go ahead by themselves.

import type { Feature } from '../../kit/feature.ts';
import { trustLedger } from './ledger.ts';

export const trust: Feature = {
  config: () => import('./config.ts'),
  commands: { changes: { trust: async () => (await import('./command.ts')).trustCommand } },
  ledgers: [trustLedger],
  actionHooks: async () => (await import('./hooks.ts')).trustHooks,
  chores: { update: [async () => (await import('./hooks.ts')).updateTrust] },
};
