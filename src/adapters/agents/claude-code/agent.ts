// Reads what `claude -p` prints with `--output-format json` or `stream-json`.

import { amount, type Fields, fields, items, scalarText } from '../../../base/text.ts';
import type { Usage } from '../../prices/cost.ts';
import { type AgentCli, parseTime, type Reader, type UsageReport } from '../agent.ts';

export const claudeCode: AgentCli = {
  name: 'Claude Code',
  program: 'claude',
  mention: /(?<![.\w-])claude(?![\w.-])|claude[-_](?:code|agent)/i,
  unattended: /(?:^| )(?:-p|--print)\b/,
  housekeeping: ['auth', 'config', 'doctor', 'install', 'mcp', 'plugin', 'plugins', 'setup-token', 'update', 'upgrade'],
  startedBy: /claude[-_](?:agent|code)[-_]sdk/,
  usageFlag: '--output-format json',
  errorLine: /^(API Error.*|Failed to authenticate.*|Not logged in.*|You've hit your .*)/gm,
  telling: /"type": ?"(?:result|user|assistant|system|rate_limit_event)"/,
  reader: claudeReader,
  setup: async () => (await import('./setup.ts')).claudeSetup,
};

const words = (value: unknown): string => scalarText(value) ?? '';

const readUsage = (usage: Fields, model: string | undefined): Usage => ({
  model,
  inputTokens: amount(usage.input_tokens),
  outputTokens: amount(usage.output_tokens),
  cacheReadTokens: amount(usage.cache_read_input_tokens),
  cacheWriteTokens: amount(usage.cache_creation_input_tokens),
});

function claudeReader(): Reader {
  const reports: UsageReport[] = [];
  /** The sessions that have no result yet, each with the id of its last reply. */
  const open = new Map<string, { report: UsageReport; reply?: unknown }>();
  let lastReplyWasCut = false;

  function sessionOf(event: Fields): { report: UsageReport; reply?: unknown } {
    const id = words(event.session_id);
    const session = open.get(id) ?? { report: { usage: [], partial: true } };
    if (!open.has(id)) reports.push(session.report);
    open.set(id, session);
    return session;
  }

  function event(item: Fields, now: number): void {
    const message = fields(item.message);
    if (item.type === 'system' && typeof item.apiKeySource === 'string') {
      // "none" is also what a bearer token and Bedrock give, so it is no proof of a login.
      sessionOf(item).report.credential = item.apiKeySource === 'none' ? undefined : 'key';
    } else if (item.type === 'rate_limit_event' && 'rateLimitType' in fields(item.rate_limit_info)) {
      sessionOf(item).report.credential ??= 'login';
    } else if (item.type === 'assistant' && message.usage && message.model !== '<synthetic>') {
      // Each block of a reply is an event of its own, with the same usage.
      const session = sessionOf(item);
      if (message.id !== undefined && message.id === session.reply) session.report.usage.pop();
      session.report.usage.push(readUsage(fields(message.usage), scalarText(message.model)));
      session.report.beganAt ??= parseTime(item.timestamp);
      session.reply = message.id;
    } else if (item.type === 'user' && !item.parent_tool_use_id) {
      // Claude Code answers a cut reply with a turn of its own. A later tool result means that it recovered.
      lastReplyWasCut = item.isSynthetic === true && JSON.stringify(message).includes('Output token limit hit');
    } else if (item.type === 'result' && ('total_cost_usd' in item || 'is_error' in item)) {
      const { report } = sessionOf(item);
      const isCloud = Object.values(fields(item.modelUsage)).some((used) =>
        /bedrock|vertex|foundry/.test(words(fields(used).provider)),
      );
      Object.assign(report, readResult(item, lastReplyWasCut), isCloud && { credential: 'key' });
      report.beganAt = Math.min(report.beganAt ?? now, now - (amount(item.duration_ms) ?? 0));
      open.delete(words(item.session_id));
      lastReplyWasCut = false;
    }
  }

  return { event, reports };
}

function readResult(result: Fields, sawCut: boolean): UsageReport {
  const models = Object.entries(fields(result.modelUsage))
    .map(([model, used]) => ({ model, output: amount(fields(used).outputTokens) ?? 0 }))
    .sort((a, b) => b.output - a.output);
  const usage = { ...readUsage(fields(result.usage), models[0]?.model), turns: amount(result.num_turns) };
  // Plain `json` has no record of a cut. The one trace is a result that begins in mid-sentence.
  const resumesMidSentence = (usage.turns ?? 0) > 1 && /^ \S/.test(words(result.result));
  const truncated = result.api_error === 'max_output_tokens' || sawCut || resumesMidSentence;
  return {
    usage: [usage],
    costUsd: amount(result.total_cost_usd),
    session: scalarText(result.session_id),
    cumulative: models.reduce((sum, { output }) => sum + output, 0) > (usage.outputTokens ?? Infinity),
    isUnique: typeof result.uuid === 'string',
    partial: false,
    failure: failureOf(result, truncated),
    truncated,
    structured: result.structured_output !== undefined,
    result: result.structured_output ?? words(result.result),
  };
}

function failureOf(result: Fields, truncated: boolean): string | undefined {
  const text = typeof result.result === 'string' ? result.result.trim() : undefined;
  if (result.is_error === true || words(result.subtype).startsWith('error')) {
    return `Claude Code: ${text || items(result.errors).map(words).join('; ') || words(result.subtype)}`;
  }
  const denied = new Set(items(result.permission_denials).map((denial) => words(fields(denial).tool_name)));
  if (denied.size > 0) return `Claude Code was denied a tool: ${[...denied].join(', ')}`;
  if (truncated) return "Claude Code's reply was cut at the output token limit, and the result holds only the rest";
  return text === '' && result.structured_output === undefined ? 'Claude Code returned an empty result' : undefined;
}
