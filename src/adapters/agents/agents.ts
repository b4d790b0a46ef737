import type { AgentCli } from './agent.ts';
import { claudeCode } from './claude-code/agent.ts';
import { codex } from './codex/agent.ts';
import { geminiCli } from './gemini-cli/agent.ts';
import { openCode } from './opencode/agent.ts';

export const AGENTS: readonly AgentCli[] = [claudeCode, codex, geminiCli, openCode];
