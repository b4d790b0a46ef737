// Checking, sealing, proving and archiving the ledgers.
import type { Feature } from '../../kit/feature.ts';

export const CHECKPOINTS = 'checkpoints.jsonl';

export const REPAIRS = 'repairs.jsonl';

export const proofs: Feature = {
  config: () => import('./config.ts'),
  commands: {
    record: {
      verify: async () => (await import('./commands/verify.ts')).verifyCommand,
      seal: async () => (await import('./commands/prove.ts')).sealCommand,
      prove: async () => (await import('./commands/prove.ts')).proveCommand,
    },
  },
  ledgers: [CHECKPOINTS, REPAIRS],
  chores: {
    seal: [async () => (await import('./chore.ts')).sealDaily, async () => (await import('./chore.ts')).archiveLedgers],
  },
  alertKinds: { checkpoint: { life: 'letter', many: 'checkpoints' } },
};

declare module '../../core/alerts/events.ts' {
  interface FeatureAlerts {
    checkpoint: 'letter';
  }
}
