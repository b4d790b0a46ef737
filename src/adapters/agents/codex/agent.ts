import type { AgentCli } from '../agent.ts';
import { codexReader } from './output.ts';

export const codex: AgentCli = {
  name: 'Codex',
  program: 'codex',
  mention: /(?<![.\w-])codex(?![\w.-])/,
  unattended: /(?:^| )(?:exec|e|review)(?: |$)/,
  housekeeping: ['apply', 'completion', 'doctor', 'features', 'login', 'logout', 'mcp', 'plugin', 'sandbox', 'update'],
  usageFlag: '--json',
  errorLine: /^ERROR: (?!Reconnecting)(.*)/gm,
  telling: /"type": ?"(?:thread\.started|turn\.(?:completed|failed)|agent_message)"/,
  reader: codexReader,
  router: async () => (await import('./route.ts')).routeCodex,
};
