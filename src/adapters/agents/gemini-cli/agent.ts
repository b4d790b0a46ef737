import type { AgentCli } from '../agent.ts';
import { geminiReader } from './output.ts';

export const geminiCli: AgentCli = {
  name: 'Gemini CLI',
  program: 'gemini',
  // Google's SDKs too: their variable is safe to set only once this adapter has made it safe for the CLI.
  mention: /gemini|genai|GOOGLE_API_KEY/i,
  unattended: /(?:^| )(?:-p|--prompt|-y|--yolo)\b/,
  housekeeping: ['extensions', 'hooks', 'mcp', 'skills'],
  usageFlag: '--output-format json',
  errorLine: /^An unexpected critical error occurred: ?(.*)/gm,
  telling: /"type": ?"(?:init|message|result)"|"session_id"|"stats"/,
  reader: geminiReader,
  router: async () => (await import('./route.ts')).routeGeminiCli,
};
