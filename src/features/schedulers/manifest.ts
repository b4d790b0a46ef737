// Putting the jobs in a crontab or in systemd, and taking over the lines of a crontab.
import type { Feature } from '../../kit/feature.ts';

export const schedulers: Feature = {
  commands: {
    start: { crontab: async () => (await import('./commands/crontab.ts')).crontabCommand },
    setup: {
      import: async () => (await import('./commands/import.ts')).importCommand,
      systemd: async () => (await import('./commands/systemd.ts')).systemdCommand,
    },
  },
};
