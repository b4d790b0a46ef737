// `note`, `automation` and `calendar_event`: things in another program, made by a command that the operator names.

import { SECOND } from '../../../base/clock.ts';
import { messageOf, refusal } from '../../../base/errors.ts';
import { argvOf, callProgram } from '../../../base/processes/program.ts';
import { oneLine } from '../../../base/text.ts';
import { draftRules, type Rules } from '../../../config/keys/policy.ts';
import type { Config } from '../../../config/schema.ts';
import { optional, section, type ValueOf, withDefault } from '../../../config/shape.ts';
import * as is from '../../../config/values.ts';
import { namedSecrets, type Workspace } from '../../../config/workspace.ts';
import { actionEnv, LONGEST_OUTPUT, runActionCommand } from './execute.ts';
import {
  canonical,
  checkRepeat,
  type Flaw,
  type Handler,
  inexact,
  type Kind,
  LONGEST_ENTRY,
  type ProposalEntry,
  REMARKS,
  shown,
  turnedDown,
} from './kind.ts';

/** Kinds that only a command of the operator's can carry out. Without one, they wait for review. */
const NOUNS = {
  automation: { one: 'an automation', many: 'automations' },
  note: { one: 'a note in another program', many: 'notes in another program' },
  calendar_event: { one: 'a calendar event', many: 'calendar events' },
};

type DelegatedKind = keyof typeof NOUNS;

/** `entry` is tidied for reading. `payload` is the same JSON untouched, where that can be shown and kept. */
type Delegated = { kind: DelegatedKind; target: string; entry: string; payload?: string };

declare module '../ledger.ts' {
  interface Changes extends Record<DelegatedKind, Delegated> {}
}

const HANDLER = section('The command that carries out this kind of action.', {
  command: optional(is.command, 'The command that carries the action out. It gets the entry as JSON on stdin.'),
  undo: optional(is.command, 'A command that takes the action back. It gets what the first printed on stdin.'),
  secrets: optional(is.listOf(is.variableName), 'The names of the values in .env that both commands get.'),
  timeoutSeconds: withDefault(is.positive, 60, 'How long either command may take.'),
});

type DelegatedRules = Rules & { handler?: ValueOf<typeof HANDLER> };

declare module '../../../config/schema.ts' {
  interface PolicyConfig {
    automation?: DelegatedRules;
    note?: DelegatedRules;
    calendar_event?: DelegatedRules;
  }
}

const LONGEST_NAME = 200;

function settingsOf(config: Config, kind: DelegatedKind) {
  const settings = config.policy?.[kind]?.handler;
  return settings?.command ? settings : undefined;
}

const essence = ({ entry }: Delegated): string => entry;

/** What would be made, whatever is said in its favour and in whatever order. */
function substance({ entry, payload }: Delegated): string {
  if (payload === undefined) return entry;
  const said: readonly string[] = ['reason', ...REMARKS];
  return canonical(Object.fromEntries(Object.entries(JSON.parse(payload)).filter(([key]) => !said.includes(key))));
}

/** The policy has to judge the very name that the handler gets, and not another field or a tidied copy. */
function nameIn({ name }: ProposalEntry['fields']): string | undefined {
  return typeof name === 'string' && name !== '' && name === oneLine(name, LONGEST_NAME) ? name : undefined;
}

/** JSON's escapes can disguise a secret, so each string is also looked at by itself. */
function flawIn(workspace: Workspace, fields: object): Flaw | undefined {
  let flaw = inexact(workspace, 'the entry', JSON.stringify(fields), LONGEST_ENTRY);
  JSON.stringify(fields, (_key, value) => {
    if (typeof value === 'string') flaw ??= inexact(workspace, 'the entry', value, LONGEST_ENTRY);
    return value;
  });
  return flaw;
}

/** Looked up before the intent is recorded, so that a missing secret leaves the action as it was. */
function programFor(workspace: Workspace, kind: DelegatedKind, which: 'command' | 'undo') {
  const settings = settingsOf(workspace.config, kind) ?? {};
  const { [which]: command, secrets, timeoutSeconds = HANDLER.defaults.timeoutSeconds } = settings;
  if (!command) throw refusal(`policy.${kind}.handler.${which} is not set.`);
  return { argv: argvOf(command), cwd: workspace.home, timeoutSeconds, secrets: namedSecrets(workspace, secrets) };
}

function missingSecret(workspace: Workspace, kind: DelegatedKind): string | undefined {
  try {
    namedSecrets(workspace, settingsOf(workspace.config, kind)?.secrets);
    return undefined;
  } catch (error) {
    return `policy.${kind}.handler cannot run: ${messageOf(error)}`;
  }
}

const byHand = (workspace: Workspace, { kind, payload }: Delegated): string | undefined =>
  payload === undefined
    ? 'its entry was not kept exactly, so it has to be proposed again'
    : missingSecret(workspace, kind);

const handler: Handler<Delegated> = {
  check({ store }, change) {
    if (!settingsOf(store.config, change.kind)) return turnedDown(store, change, essence) ?? { verdict: 'sound' };
    const check = turnedDown(store, change, substance) ?? checkRepeat(store, change, substance);
    return check.verdict === 'sound' ? { ...check, byHand: byHand(store, change) } : check;
  },

  apply({ store }, { id, kind, payload }) {
    if (payload === undefined)
      throw refusal(`The entry of ${id} was not kept exactly, so it has to be proposed again.`);
    const program = { ...programFor(store, kind, 'command'), input: `${payload}\n` };
    return {
      async once(signal) {
        const { exitCode, stdout, output, failure, blameless } = await runActionCommand(store, id, program, signal);
        return { result: { exitCode, output: failure ? output : stdout }, failure, blameless };
      },
    };
  },

  undo({ store }, { id, kind, result }) {
    const { argv, cwd, timeoutSeconds, secrets } = programFor(store, kind, 'undo');
    const input = result?.output ?? '';
    if (input.length > LONGEST_OUTPUT) {
      throw refusal(`${id} printed over ${LONGEST_OUTPUT} characters, too many to keep for its undo. Undo it by hand.`);
    }
    return {
      // Not through `execute`, since the kill switch does not stop an undo.
      async once() {
        const env = actionEnv(store, id, secrets);
        const { stderr, failure } = await callProgram(argv, { env, cwd, timeoutMs: timeoutSeconds * SECOND, input });
        const cause = oneLine(store.redact(stderr), 300);
        return { failure: failure && `policy.${kind}.handler.undo ${failure}${cause && `: ${cause}`}` };
      },
    };
  },
};

export const delegatedKind = (kind: DelegatedKind): Kind<Delegated> => ({
  read(workspace, { fields, target, whole }) {
    const flaw = flawIn(workspace, fields);
    const kept = { kind, entry: whole, ...(flaw ? {} : { payload: JSON.stringify(fields) }) };
    if (!settingsOf(workspace.config, kind)) return { value: { ...kept, target } };
    if (flaw) return flaw;
    const name = nameIn(fields);
    if (name) return { value: { ...kept, target: name } };
    const rule = `one line of up to ${LONGEST_NAME} characters with no spare spaces`;
    return { problem: `"name" must be ${rule}, not ${shown(fields.name)}` };
  },
  describe: ({ entry }) => `${kind}: ${oneLine(entry, 80)}`,
  lead: () => 'Entry:',
  executable: ({ entry, payload }) => payload ?? entry,
  essence,
  policy: section(`Proposed ${NOUNS[kind].many}, which only a handler of yours can carry out.`, {
    ...draftRules(NOUNS[kind].one),
    handler: HANDLER,
  }),
  unable: (config) =>
    settingsOf(config, kind) ? undefined : `loopkeeper cannot carry out an action of the kind ${kind}`,
  byHand,
  lacksUndo: (config) => !settingsOf(config, kind)?.undo,
  handler,
});
