// Reads what `opencode run --format json` prints. Each step has its cost; the call that titles a session is in none.
import { amount, type Fields, fields, scalarText } from '../../../base/text.ts';
import { type AgentCli, addUsage, parseTime, type Reader, type UsageReport } from '../agent.ts';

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
  setup: async () => (await import('./setup.ts')).openCodeSetup,
};

function openCodeReader(): Reader {
  const reports: UsageReport[] = [];

  function event({ type, sessionID: session, timestamp, error, ...rest }: Fields): void {
    if (typeof session !== 'string' || !['step_start', 'step_finish', 'text', 'error'].includes(String(type))) return;
    const report = reports.findLast((each) => each.session === session) ?? { usage: [], session };
    if (!reports.includes(report)) reports.push(report);
    const part = fields(rest.part);
    report.beganAt ??= parseTime(timestamp);
    report.partial = type !== 'error' && (type !== 'step_finish' || part.reason === 'tool-calls');
    if (type === 'text') report.result = part.text;
    if (type === 'error') {
      const { name, data } = fields(error);
      report.failure = `OpenCode: ${scalarText(fields(data).message) ?? scalarText(name) ?? 'it failed'}`;
    }
    if (type !== 'step_finish') return;
    const { input, output, reasoning, cache } = fields(part.tokens);
    const step = {
      inputTokens: amount(input),
      outputTokens: (amount(output) ?? 0) + (amount(reasoning) ?? 0),
      cacheReadTokens: amount(fields(cache).read),
      cacheWriteTokens: amount(fields(cache).write),
      turns: 1,
    };
    // A model that it has no price for costs 0 there, which is no figure.
    const costUsd = (report.costUsd ?? 0) + (amount(part.cost) ?? 0) || undefined;
    Object.assign(report, { usage: [addUsage(report.usage[0] ?? {}, step)], costUsd, failure: undefined });
    report.truncated = part.reason === 'length';
  }

  return { event, reports };
}
