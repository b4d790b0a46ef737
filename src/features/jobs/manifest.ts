// Running a job, pausing it, and seeing how it and its runs stand.
import type { Feature } from '../../kit/feature.ts';

export const jobs: Feature = {
  uses: ['agent-loops', 'executive', 'settings'],
  commands: {
    start: {
      'loop-run': async () => (await import('./commands/loop-run.ts')).loopRunCommand,
      status: async () => (await import('./commands/status.ts')).statusCommand,
      pause: async () => (await import('./commands/pause.ts')).pauseCommand,
    },
    daily: {
      runs: async () => (await import('./commands/runs.ts')).runsCommand,
      logs: async () => (await import('./commands/runs.ts')).logsCommand,
      resume: async () => (await import('./commands/pause.ts')).resumeCommand,
    },
    loops: { 'schedule-gate': async () => (await import('./commands/schedule-gate.ts')).scheduleGateCommand },
  },
  routes: [
    async () => (await import('./job-routes.ts')).JOB_ROUTES,
    async () => (await import('./run-routes.ts')).RUN_ROUTES,
  ],
  tools: async () => (await import('./tools.ts')).JOB_TOOLS,
};
