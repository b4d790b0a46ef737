import { argvOf, callProgram } from '../../../base/processes/program.ts';
import type { Env } from '../../../base/secrets/env-file.ts';
import { oneLine } from '../../../base/text.ts';
import type { Command } from '../../../config/schema.ts';
import { outputReader } from '../../agents/output.ts';
import { answerIn, type Backend } from '../model.ts';
import { talkThrough } from './talk.ts';

/** No tools, and none of the operator's hooks, plugins, MCP servers or project files. */
const CONFINED = ['--safe-mode', '--restricted', '--strict-mcp-config', '--permission-mode', 'dontAsk', '--tools', ''];

/** Structured output takes a turn of its own, and Claude Code asks once more if the first reply misses the schema. */
const TURNS = 3;

export function claudeCodeBackend(command: Command, env: Env, cwd: string): Backend {
  const ask: Backend['ask'] = async ({ model, system, prompt, schema, maxOutputTokens, timeoutMs, signal }) => {
    const argv = argvOf(
      command,
      ...['-p', '--output-format', 'stream-json', '--verbose', '--no-session-persistence', ...CONFINED],
      ...['--model', model, '--max-turns', String(TURNS)],
      ...['--system-prompt', system, '--json-schema', JSON.stringify(schema)],
    );
    // Without a bound it retries for three minutes, even on a bad key.
    const limits = { CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(maxOutputTokens), CLAUDE_CODE_MAX_RETRIES: '2' };
    const { stdout, stderr, failure } = await callProgram(argv, {
      env: { ...env, ...limits },
      cwd,
      timeoutMs,
      signal,
      input: prompt,
    });

    const reader = outputReader();
    reader.lines(Buffer.from(stdout));
    const result = reader.reports().findLast(({ partial }) => !partial);
    if (!result)
      return {
        failure: `Claude Code ${failure ?? 'printed no result'}${stderr.trim() && `: ${oneLine(stderr, 200)}`}`,
      };
    const spent = { usage: { ...result.usage[0], model: result.usage[0]?.model ?? model }, costUsd: result.costUsd };
    if (result.failure) return { ...spent, failure: oneLine(result.failure, 300), cut: result.truncated };
    return { ...spent, ...(result.structured ? { answer: result.result } : answerIn(String(result.result))) };
  };
  return { ask, talk: talkThrough(ask) };
}
