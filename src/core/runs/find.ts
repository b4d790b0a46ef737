import { usageError } from '../../base/errors.ts';
import { some } from '../../base/format.ts';
import { oneLine } from '../../base/text.ts';
import type { Store } from '../workspace/store.ts';
import { type Launch, launchById, launchesCalled } from './queries.ts';

/** By its id, its short id, or enough of its start. */
export function findRun(store: Store, given: string): Launch {
  const text = given.trim();
  const matches = text === '' ? [] : [launchById(store, text) ?? launchesCalled(store, text, 6)].flat();
  if (matches.length > 1) {
    throw usageError(
      `"${text}" names several runs: ${some(
        matches.map(({ run }) => run),
        5,
      )}. Give more of the id.`,
    );
  }
  if (!matches[0]) throw usageError(`No run has the id "${oneLine(text, 60)}". "loopkeeper runs" lists them.`);
  return matches[0];
}
