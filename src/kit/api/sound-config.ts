import { refusal } from '../../base/errors.ts';
import { CONFIG_FILE } from '../../config/workspace.ts';
import type { Store } from '../../core/workspace/store.ts';

/** A command calls this bad usage. Here the request is sound, and its sender has not seen the warning with the cause. */
export function withSoundConfig(store: Store): Store {
  if (!store.configProblem) return store;
  throw refusal(`Nothing was changed, because ${CONFIG_FILE} has a mistake.\n${store.configProblem}`);
}
