// The pages of jobs, runs, spend and actions, served or as one file.
import type { Feature } from '../../kit/feature.ts';

export const dashboard: Feature = {
  uses: ['agent-loops', 'budget-audit', 'freshness-watchdog'],
  commands: { daily: { report: async () => (await import('./command.ts')).reportCommand } },
  pages: async () => (await import('./pages.ts')).DASHBOARD_PAGES,
};
