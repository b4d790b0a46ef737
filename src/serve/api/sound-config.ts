import { refusal } from '../../store/errors.ts';
import type { Store } from '../../store/store.ts';
import { CONFIG_FILE } from '../../store/workspace.ts';

/** A command calls this bad usage. Here the request is sound, and its sender has not seen the warning with the cause. */
export function withSoundConfig(store: Store): Store {
  if (!store.configProblem) return store;
  throw refusal(`Nothing was changed, because ${CONFIG_FILE} has a mistake.\n${store.configProblem}`);
}
