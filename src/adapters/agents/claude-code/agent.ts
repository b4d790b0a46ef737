import type { AgentCli } from '../agent.ts';
import { claudeReader } from './output.ts';

export const claudeCode: AgentCli = {
  name: 'Claude Code',
  program: 'claude',
  mention: /(?<![.\w-])claude(?![\w.-])|claude[-_](?:code|agent)/i,
  unattended: /(?:^| )(?:-p|--print)\b/,
  housekeeping: ['auth', 'config', 'doctor', 'install', 'mcp', 'plugin', 'plugins', 'setup-token', 'update', 'upgrade'],
  usageFlag: '--output-format json',
  errorLine: /^(API Error.*|Failed to authenticate.*|Not logged in.*|You've hit your .*)/gm,
  telling: /"type": ?"(?:result|user|assistant|system|rate_limit_event)"/,
  reader: claudeReader,
  router: async () => (await import('./route.ts')).routeClaudeCode,
};
