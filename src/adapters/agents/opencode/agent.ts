import type { AgentCli } from '../agent.ts';
import { openCodeReader } from './output.ts';

export const openCode: AgentCli = {
  name: 'OpenCode',
  program: 'opencode',
  mention: /(?<![.\w-])opencode(?:-ai)?(?![\w.-])/,
  unattended: /(?:^| )run(?: |$)/,
  housekeeping: ['auth', 'debug', 'export', 'import', 'mcp', 'models', 'providers', 'session', 'stats', 'upgrade'],
  usageFlag: '--format json',
  errorLine: /^Error: (.*)/gm,
  telling: /"type": ?"(?:step_start|step_finish|text|error)"/,
  reader: openCodeReader,
  router: async () => (await import('./route.ts')).routeOpenCode,
};
