// `spawn`: a helper, started as a detached run of its own.
import type { HelperSpawn } from '../../store/ledgers/actions.ts';
import { oneLine } from '../../store/text.ts';
import { exactContent } from './exact.ts';
import type { Kind } from './kind.ts';
import { checkRepeat } from './turned-down.ts';

const LONGEST_TASK = 20_000;

const essence = ({ content }: HelperSpawn): string => content;

export const spawnKind: Kind<HelperSpawn> = {
  read(workspace, { fields, target }) {
    if (!target) return 'it needs the kind of helper as its "name"';
    const task = exactContent(workspace, fields, 'the task', LONGEST_TASK);
    return typeof task === 'string' ? task : { kind: 'spawn', target, ...task };
  },
  describe: ({ content }) => `spawn: ${oneLine(content, 80)}`,
  executable: essence,
  essence,
  defaultMode: () => 'draft',
  unable: () => 'loopkeeper cannot carry out an action of the kind spawn',
  handler: {
    bind: (_scene, helper) => helper,
    check: ({ store }, helper) => checkRepeat(store, helper, essence),
    apply: () => ({ once: async () => ({ failure: 'helpers cannot be started' }) }),
  },
};
