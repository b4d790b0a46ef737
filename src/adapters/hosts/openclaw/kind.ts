// This stands alone because the gate imports it, and the rest of the adapter needs zod.
import { HOUR } from '../../../base/clock.ts';
import { shellWord } from '../../../base/text.ts';
import type { HostKind } from '../host.ts';

export const OPENCLAW = 'openclaw';

export const openClaw: HostKind = {
  name: OPENCLAW,
  label: 'OpenClaw',
  backoffMs: HOUR,
  server: "OpenClaw's gateway",
  tokenCap: "the model's maxTokens in OpenClaw's config",
  timeoutCommand: (jobId, seconds) => `openclaw cron edit ${shellWord(jobId)} --timeout-seconds ${seconds}`,
};
