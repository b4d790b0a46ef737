import type { ApplyContext } from '../apply-context.ts';
import type { Change, Override, Proposal, Result } from '../ledger.ts';
import type { Trait } from '../policy.ts';

export type ActionCheck =
  /** The host has not answered, so the proposal stays open. */
  | { verdict: 'wait' }
  /** Nobody may apply it, the operator included: what it was proposed against is gone. */
  | { verdict: 'stale'; why: string }
  /** It breaks a bound that only the operator's approval can pass. */
  | { verdict: 'refuse'; why: string }
  /** `review` sends it to the operator; `byHand` says how, when approval cannot do it; `doubt` stops only `auto`. */
  | { verdict: 'sound'; trait?: Trait; review?: string; byHand?: string; doubt?: string };

/** `failure` is absent when all went well. It is `blameless` when our own guards caused it, and not the action. */
export type EffectResult = { result?: Result; failure?: string; blameless?: boolean };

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
  /** Throws a refusal when the change is no longer ours to take back. */
  undo?(context: ApplyContext, proposal: Proposal<C>, restored: number | null | undefined): Effect;
  /** Reads the world back: it shows the change, its reversal or neither. Undefined when it cannot be read. */
  verify?(context: ApplyContext, proposal: Proposal<C>, restored: number | null | undefined): ObservedState | undefined;
};

type ObservedState = 'applied' | 'absent' | 'altered';
