// The commands that serve or describe all the features together.
import type { Feature } from '../kit/feature.ts';

export const shells: Feature = {
  commands: {
    daily: {
      doctor: async () => (await import('./doctor/command.ts')).doctorCommand,
      serve: async () => (await import('./cli/serve.ts')).serveCommand,
    },
    work: { mcp: async () => (await import('./cli/serve.ts')).mcpCommand },
    setup: {
      tokens: async () => (await import('./cli/tokens.ts')).tokensCommand,
      completion: async () => (await import('./cli/completion.ts')).completionCommand,
    },
  },
};
