// `notify`: a message to the operator, sent the way that every alert is.

import { oneLine } from '../../../base/text.ts';
import type { Notice } from '../ledger.ts';
import { exactContent } from './exact.ts';
import type { Kind } from './kind.ts';
import { checkRepeat } from './turned-down.ts';

const LONGEST_MESSAGE = 1000;

const essence = ({ content }: Notice): string => content;

export const notifyKind: Kind<Notice> = {
  read(workspace, { fields, target }) {
    if (!target) return 'it needs a "name" that says what the message is about';
    const message = exactContent(workspace, fields, 'the message', LONGEST_MESSAGE);
    return typeof message === 'string' ? message : { kind: 'notify', target, ...message };
  },
  describe: ({ content }) => `notify: ${oneLine(content, 80)}`,
  executable: essence,
  essence,
  defaultMode: 'draft',
  handler: {
    check: ({ store }, notice) => checkRepeat(store, notice, essence),
    apply: ({ store }, { id, target, content }) => ({
      // Once it is on record it is retried until delivered, so a notifier that is down is no failure of the action.
      async once() {
        const { tell } = await import('../../alerts/tell.ts');
        await tell(store, { kind: 'notice', subject: id, name: target, message: content });
        return {};
      },
    }),
  },
};
