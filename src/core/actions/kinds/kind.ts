// What each kind of action has to say of itself.

import type { KindPolicy, Rules } from '../../../config/keys/policy.ts';
import type { Config } from '../../../config/schema.ts';
import type { Workspace } from '../../../config/workspace.ts';
import type { ApplyContext } from '../apply-context.ts';
import type { Action, ActionKind, ActionResult, Change, Decision, Override, Proposal, ReservedKey } from '../ledger.ts';
import type { ProposalEntry, Reading } from './entry.ts';

declare module '../../../config/schema.ts' {
  /** A kind that reads keys of its own narrows its entry. */
  interface PolicyConfig extends Partial<Record<ActionKind, Rules>> {}
}

export type Wording<C extends Change> = {
  /** In a few words, without its target. */
  describe(change: C): string;
  /** The line that introduces the executable. */
  lead(workspace: Workspace, change: C): string;
  /** All that executes, and exactly that: the command line, the diff or the text. */
  executable(change: C): string;
  /** The executable is plain text unless it is a `diff`, or `marked` with a margin of its own, or all `in-lead`. */
  layout?: 'diff' | 'marked' | 'in-lead';
  /** What the operator should know after deciding it. */
  sequel?(action: Action<C>): string | undefined;
  /** The job that it is about, as the run index knows it. */
  job?(change: C): string;
};

export type Kind<C extends Change> = Wording<C> & {
  /** The fields of an entry, as a person or an agent is shown them. */
  example?: string;
  /** The same for an agent loop's model, whose tool has a fixed set of fields. */
  usage?: string;
  /** The field of an entry that names its target, if that is none of the usual ones. */
  targetField?: string;
  /** The change that an entry asks for. */
  read(workspace: Workspace, entry: ProposalEntry): Reading<C & { [Key in ReservedKey]?: never }>;
  /** What can be found out about a change without making it, in a sentence. */
  validate?(workspace: Workspace, change: C): string;
  /** Equal for two changes to one target that ask for the same thing. Without it, the executable is. */
  essence?(change: C): string;
  /** Its section under `policy` in the config. */
  policy: KindPolicy;
  /** Of the proposals on one subject only the newest counts. */
  supersedes?: true;
  /** Its target may be on the host, which is read before it is decided. */
  needsHost?: true;
  /** Later runs say whether it is kept, and not time alone. */
  hasProbation?: true;
  /** It is a message to the operator, who needs no other to say that it went ahead. */
  isMessage?: true;
  /** How closely a target in the config fits an action's: the higher the closer, 0 for not at all. Else equality. */
  fit?(workspace: Workspace, written: string, target: string): number;
  /** Why it waits for the operator whatever the policy says. */
  reserved?: string;
  /** Why not even approval can carry it out, or take it back, under this config. */
  unable?(config: Config): string | undefined;
  /** Why approval cannot carry out this one change, and how the operator can. */
  byHand?(workspace: Workspace, change: C): string | undefined;
  lacksUndo?(config: Config): boolean;
  handler: Handler<C>;
};

export type ActionCheck =
  /** The host has not answered, so the proposal stays open. */
  | { verdict: 'wait' }
  /** Nobody may apply it, the operator included: what it was proposed against is gone. */
  | { verdict: 'stale'; why: string }
  /** It breaks a bound that only the operator's approval can pass. */
  | { verdict: 'refuse'; why: string }
  /** `review` sends it to the operator; `byHand` says how, when approval cannot do it; `doubt` stops only `auto`. */
  | { verdict: 'sound'; trait?: string; review?: string; byHand?: string; doubt?: string };

/** `failure` is absent when all went well. It is `blameless` when our own guards caused it, and not the action. */
export type EffectResult = { result?: ActionResult; failure?: string; blameless?: boolean };

/**
 * A change to our own jobs is the ledger line itself. Any other needs work outside, between an intent and a record.
 * Work that cannot be read back is done `once`, and its own report is all that is ever known of it.
 */
export type Effect =
  { override: Override } | { outside(): Promise<void> } | { once(signal?: AbortSignal): Promise<EffectResult> };

/** How one kind of action is carried out. All but an effect's own work runs under the write lock, so none may wait. */
export type Handler<C extends Change> = {
  /** The proposal with its target pinned down, so that a later rename cannot redirect it. */
  bind?(context: ApplyContext, proposal: Proposal<C>): Proposal<C>;
  check(context: ApplyContext, proposal: Proposal<C>): ActionCheck;
  apply(context: ApplyContext, proposal: Proposal<C>): Effect;
  /** What the record of its reversal says besides. Throws when that may not be now. */
  beforeUndo?(context: ApplyContext, proposal: Proposal<C>): Pick<Decision, 'restored'>;
  /** Throws a refusal when the change is no longer ours to take back. */
  undo?(context: ApplyContext, proposal: Proposal<C>, restored: number | null | undefined): Effect;
  /** Reads the world back: it shows the change, its reversal or neither. Undefined when it cannot be read. */
  verify?(context: ApplyContext, proposal: Proposal<C>, restored: number | null | undefined): ObservedState | undefined;
};

type ObservedState = 'applied' | 'absent' | 'altered';
