import { isBug, messageOf } from '../../../base/errors.ts';
import type { Workspace } from '../../../config/workspace.ts';
import type { DimensionConfig } from '../config.ts';
import { type Observation, observe } from './observe.ts';
import { fetchSignal } from './source.ts';

/** What a file or a command says now. One that cannot be read says nothing, and why. */
export async function readSignal(
  workspace: Workspace,
  declared: DimensionConfig,
  signal?: AbortSignal,
): Promise<Observation> {
  try {
    const found = await fetchSignal(workspace, declared, signal);
    return 'nothing' in found ? found : await observe(found, declared, workspace.now(), workspace.config.timezone);
  } catch (error) {
    if (isBug(error)) throw error;
    return { nothing: messageOf(error), unreadable: true };
  }
}
