// `spawn`: a helper, started as a detached run of its own.

import { oneLine, printable } from '../../base/text.ts';
import { exactContent } from '../../core/actions/kinds/exact.ts';
import type { Kind } from '../../core/actions/kinds/kind.ts';
import { checkRepeat } from '../../core/actions/kinds/turned-down.ts';
import type { HelperSpawn } from '../../core/actions/ledger.ts';
import { spawnKindNamed } from './kinds.ts';

const LONGEST_TASK = 20_000;

const essence = ({ content }: HelperSpawn): string => content;

export const spawnKind: Kind<HelperSpawn> = {
  read(workspace, { fields, target }) {
    if (!target) return 'it needs the kind of helper as its "name"';
    const task = exactContent(workspace, fields, 'the task', LONGEST_TASK);
    // A helper gets its task with LF line ends and no blank edges, so that is how it is shown.
    return typeof task === 'string' ? task : { kind: 'spawn', target, content: printable(task.content).trim() };
  },
  describe: ({ content }) => `spawn: ${oneLine(content, 80)}`,
  executable: essence,
  essence,
  defaultMode: 'draft',
  handler: {
    check({ store }, helper) {
      const known = spawnKindNamed(store.config, helper.target);
      return 'refused' in known ? { verdict: 'stale', why: known.refused } : checkRepeat(store, helper, essence);
    },

    // The action is the start. How the helper fares is its own record's to say.
    apply: ({ store }, { id, target, content, run }) => ({
      async once() {
        const { startSpawn } = await import('./spawn.ts');
        const started = await startSpawn(store, { kind: target, task: content, id, parent: run });
        if ('refused' in started) return { failure: `the helper was not started: ${started.refused}`, blameless: true };
        return { result: { output: `Started the helper ${started.id}. Its results go to ${started.folder}.` } };
      },
    }),
  },
};
