// An agent or a person asks for one change, by a tool or a command, and gets the policy's answer at once.
import * as z from 'zod/mini';
import { onlyByHand } from '../../core/actions/by-hand.ts';
import { fileAction } from '../../core/actions/file.ts';
import { actionJson } from '../../core/actions/json.ts';
import { about } from '../../kit/fields.ts';
import { authorship, operation } from '../../kit/operation.ts';

const ENTRIES = `one change, with a "reason" and any "evidence". One of:
{"kind": "cron_edit", "cron": JOB, "field": "timeoutSeconds" or "maxOutputTokens", "old": N, "new": N}
{"kind": "memory", "name": NAME, "content": TEXT}
{"kind": "command", "argv": [PROGRAM, …], "cwd": FOLDER}
{"kind": "file_edit", "path": FILE, "oldText": TEXT, "newText": TEXT}
{"kind": "notify", "name": SUBJECT, "content": TEXT}
{"kind": "spawn", "name": KIND_OF_SPAWN, "content": TASK}`;

export const propose = operation({
  name: 'propose',
  description:
    "Ask for a change. The operator's policy decides at once whether it is applied, is refused, or waits for the operator. You cannot approve it.",
  writes: true,
  input: { entry: about(ENTRIES, z.record(z.string(), z.unknown(), 'a JSON object with a "kind"')) },
  async run(store, { entry }, caller) {
    const { author, run } = authorship(store, caller);
    const action = await fileAction(store, entry, { source: `${caller.via}:${author}`, run, signal: caller.signal });
    const { id, state, why } = action;
    return {
      ...actionJson(action, state),
      id,
      state,
      why,
      byHand: state === 'pending' ? onlyByHand(store, action) : undefined,
    };
  },
});
