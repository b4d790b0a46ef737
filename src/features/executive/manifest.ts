import type { Skip } from '../../core/jobs/gate-rules.ts';
import type { Feature } from '../../kit/feature.ts';
import { EXECUTIVE } from '../agent-loops/manifest.ts';
import { EXECUTIVE_DAILY_USD, EXECUTIVE_JOB } from './job.ts';

const OFF: Skip = {
  skip: 'disabled',
  reason: `it is off until you turn it on: loopkeeper config set jobs.${EXECUTIVE}.enabled true`,
};

export const executive: Feature = {
  uses: ['agent-loops', 'equilibrium', 'settings'],
  config: () => import('./config.ts'),
  commands: {
    daily: { cancel: async () => (await import('./command.ts')).cancelCommand },
    agents: {
      answer: async () => (await import('./command.ts')).answerCommand,
      followup: async () => (await import('./command.ts')).followupCommand,
      comment: async () => (await import('./command.ts')).commentCommand,
    },
    loops: { 'exec-loop': async () => (await import('./command.ts')).execLoopCommand },
  },
  loops: {
    [EXECUTIVE]: {
      purpose: 'has a model look at your work, and choose what to do',
      schedule: '*/15 * * * *',
      callsModel: true,
      printsReport: true,
      defaults: EXECUTIVE_JOB,
    },
  },
  jobs: {
    async load({ config }) {
      const own = config.jobs?.[EXECUTIVE];
      // A job of the operator's own that has this name stays theirs.
      if (own?.command) return undefined;
      const conditions = own && (await import('./start-conditions.ts')).startConditions;
      const dailyUsd = config.executive?.dailyUsd ?? EXECUTIVE_DAILY_USD;
      return {
        jobs: {},
        agents: { [EXECUTIVE]: { dailyUsd, ...conditions, ...(own?.enabled ? {} : { closed: () => OFF }) } },
      };
    },
  },
  alertSources: async () => (await import('./alerts.ts')).waitingCycles,
  routes: [async () => (await import('./routes.ts')).EXECUTIVE_ROUTES],
  pages: async () => (await import('./page.ts')).EXECUTIVE_PAGES,
  tabs: { Executive: { href: '/executive', isInUse: async (store) => (await import('./page.ts')).isInUse(store) } },
  alertKinds: {
    question: {
      life: 'once',
      many: 'cycles wait for your answer',
      ends: 'moot',
      answeredElsewhere: true,
      ofJob: true,
      asks: true,
    },
  },
};

declare module '../../core/alerts/events.ts' {
  interface FeatureAlerts {
    question: 'once';
  }
}
