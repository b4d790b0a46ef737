// Reads what `codex exec --json` prints. It names no model and no cost, and gives no usage unless its turn completes.
import { amount, type Fields, fields, scalarText, tryJson } from '../../../base/text.ts';
import type { AgentCli, Reader, UsageReport } from '../agent.ts';

export const codex: AgentCli = {
  name: 'Codex',
  program: 'codex',
  mention: /(?<![.\w-])codex(?![\w.-])/,
  unattended: /(?:^| )(?:exec|e|review)(?: |$)/,
  housekeeping: ['apply', 'completion', 'doctor', 'features', 'login', 'logout', 'mcp', 'plugin', 'sandbox', 'update'],
  unnamedModel: 'codex',
  copiedSettings: 'config.toml',
  usageFlag: '--json',
  errorLine: /^ERROR: (?!Reconnecting)(.*)/gm,
  telling: /"type": ?"(?:thread\.started|turn\.(?:completed|failed)|agent_message)"/,
  reader: codexReader,
  setup: async () => (await import('./setup.ts')).codexSetup,
};

function codexReader(): Reader {
  const reports: UsageReport[] = [];

  function begin(session?: string): UsageReport {
    const report = { usage: [], partial: true, session, isUnique: true };
    reports.push(report);
    return report;
  }

  const current = (): UsageReport => (reports.at(-1)?.partial && reports.at(-1)) || begin();

  function event({ type, thread_id: thread, item, usage, error }: Fields): void {
    if (type === 'thread.started') begin(scalarText(thread));
    else if (type === 'item.completed' && fields(item).type === 'agent_message') current().result = fields(item).text;
    else if (type === 'turn.completed') {
      const count = (key: string): number => amount(fields(usage)[key]) ?? 0;
      const [cacheReadTokens, cacheWriteTokens] = [count('cached_input_tokens'), count('cache_write_input_tokens')];
      const inputTokens = Math.max(0, count('input_tokens') - cacheReadTokens - cacheWriteTokens);
      const used = { inputTokens, outputTokens: count('output_tokens'), cacheReadTokens, cacheWriteTokens };
      Object.assign(current(), { usage: [{ model: codex.unnamedModel, ...used }], partial: false });
    } else if (type === 'turn.failed') {
      // The message may be the API's whole answer.
      const said = scalarText(fields(error).message) ?? 'its turn failed';
      current().failure = `Codex: ${scalarText(fields(fields(tryJson(said)).error).message) ?? said}`;
    }
  }

  return { event, reports };
}
