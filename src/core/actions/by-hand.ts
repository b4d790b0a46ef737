// Changes that approval cannot carry out, and so is not offered for.

import type { Workspace } from '../../config/workspace.ts';
import { kindNamed } from './kinds/kinds.ts';
import type { Proposal } from './ledger.ts';

/** Why only the operator's own hand can make it under this config, and how. It calls no host. */
export function onlyByHand(workspace: Workspace, action: Proposal): string | undefined {
  if (action.kind === 'invalid') return undefined;
  const { unable, byHand } = kindNamed(action.kind);
  return unable?.(workspace.config) ?? byHand?.(workspace, action);
}

/** What the operator can do about an action that waits. */
export function howToDecide(workspace: Workspace, action: Proposal): string {
  const manual = onlyByHand(workspace, action);
  return manual ? `${manual}; "loopkeeper deny ${action.id}" closes it` : `loopkeeper approve ${action.id}, or deny`;
}
