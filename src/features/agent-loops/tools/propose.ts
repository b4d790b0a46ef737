// propose_action: the only way that a run changes anything.

import * as z from 'zod/mini';
import { refusal } from '../../../base/errors.ts';
import { resolvePath } from '../../../base/files.ts';
import { fileAction } from '../../../core/actions/file.ts';
import type { Kinds } from '../../../core/actions/kinds/kinds.ts';
import { type Action, stateText, subjectOf } from '../../../core/actions/ledger.ts';
import { readEntry, sameChange } from '../../../core/actions/proposal.ts';
import { actionsOfRun } from '../../../core/actions/queries.ts';
import { LIMIT_FIELDS } from '../../../core/runs/ledger.ts';
import type { Loop } from '../definition.ts';
import type { Session } from '../engine/session.ts';
import { unfinishedTries } from '../follow-up-queries.ts';
import { sequelsOf } from '../queries.ts';
import { boundsOf } from './confine.ts';
import { described, optionalText, type Tool, tool } from './tool.ts';

export const PROPOSE = 'propose_action';

const MOST_ACTIONS = 10;

/** Only the run's own record vouches for a check, so the model names a call and does not describe one. */
function checkedBy({ evidence }: Session, id: string | undefined): string | undefined {
  if (!id) return undefined;
  const call = evidence.find((each) => each.id === id);
  if (!call) throw refusal('checkedBy names no tool call of this run.');
  return `checked with ${call.id}, ${call.tool}: ${call.heading}`;
}

/** A cycle that is tried again, with its answer or as a follow-up, goes back to before it acted, and must not do a thing twice. */
function doneInEarlierTry({ store, trigger, record }: Session, entry: object): Action | undefined {
  if (!('from' in trigger)) return undefined;
  const { proposal } = readEntry(store, { ts: undefined, at: undefined, source: undefined }, entry);
  const tries =
    trigger.kind === 'answer'
      ? sequelsOf(store, trigger.from).filter((each) => each.trigger === 'answer')
      : unfinishedTries(store, trigger.from, trigger.content);
  return tries
    .flatMap((earlier) => (earlier.run === record.run ? [] : actionsOfRun(store, earlier.run)))
    .find(
      (action) =>
        action.appliedAt !== null && subjectOf(action) === subjectOf(proposal) && sameChange(store, action, proposal),
    );
}

export const proposeTool = (kinds: Kinds, { actions }: Loop): Tool =>
  tool({
    name: PROPOSE,
    description: `Files a change, which the operator's policy applies, refuses or leaves for the operator. Each kind takes:\n${actions.map((kind) => `${kind}: ${kinds[kind].usage}`).join('\n')}`,
    input: {
      kind: z.enum(actions),
      reason: described(z.string(), 'The finding that calls for it.'),
      effect: described(z.string(), 'What you predict will be different afterwards.'),
      checkedBy: optionalText('The id of a tool call that tried or validated it, such as T4.'),
      argv: z.optional(z.array(z.string())),
      cwd: z.optional(z.string()),
      timeoutSeconds: z.optional(z.number()),
      path: z.optional(z.string()),
      oldText: z.optional(z.string()),
      newText: z.optional(z.string()),
      name: z.optional(z.string()),
      content: z.optional(z.string()),
      field: z.optional(z.enum(LIMIT_FIELDS)),
      old: z.optional(z.nullable(z.number())),
      new: z.optional(z.number()),
    },
    async run(session, { checkedBy: check, ...given }) {
      const { store, loop, record, signal } = session;
      if (actionsOfRun(store, record.run).length >= MOST_ACTIONS) {
        throw refusal(`A run files at most ${MOST_ACTIONS} actions. Defer the rest in your report.`);
      }
      const entry = {
        ...given,
        // What it cannot read it cannot edit, or a failed match would tell it what a file holds.
        ...(given.kind === 'file_edit' ? { path: boundsOf(store, loop).resolve(given.path ?? '') } : {}),
        ...(given.kind === 'command' ? { cwd: resolveFolder(session, given.cwd) } : {}),
      };
      const validation = checkedBy(session, check);
      const earlier = doneInEarlierTry(session, entry);
      if (earlier)
        return { heading: `Action ${earlier.id} did that already, and is ${stateText(earlier.state)}.`, body: '' };
      const action = await fileAction(store, { ...entry, validation }, { source: loop.name, run: record.run, signal });
      const repeated = action.state === 'pending' && action.run !== record.run;
      const fate = repeated ? 'was already waiting, so it is not filed again' : `is ${stateText(action.state)}`;
      const caveat =
        action.state === 'pending' ? 'It has not been done. Do not file it again or count it as done.' : undefined;
      return { heading: `Action ${action.id} ${fate}: ${action.why}`, body: action.result?.output ?? '', caveat };
    },
  });

const resolveFolder = ({ store, loop }: Session, given = '.'): string => resolvePath(given, loop.cwd, store.env);
