import { statusJson, statusOf } from '../../core/health/status.ts';
import { despiteDamage } from '../../core/workspace/salvage.ts';
import { type Operation, operation } from '../../kit/operation.ts';

export const JOB_TOOLS: Operation[] = [
  operation({
    name: 'status',
    description:
      "Show every job with its health (well, trouble or unknown) and the reason, today's spend, the kill switch, open alerts and the changes that wait for the operator.",
    writes: false,
    input: {},
    async run(store) {
      const { shown: status, damage } = await despiteDamage(store, (from) => statusOf(from));
      if (!damage) return statusJson(status);
      store.warn(damage.message);
      return { ...statusJson(status), error: damage.message, exitCode: damage.exitCode };
    },
  }),
];
