import { isBug } from '../../base/errors.ts';
import { some } from '../../base/format.ts';
import { groupBy } from '../../base/lists.ts';
import type { Workspace } from '../../config/workspace.ts';
import {
  GUESSED_FIX,
  guessedModels,
  guessedText,
  keyUsers,
  USED_KEY,
  USED_KEY_FIX,
  uncountedJobs,
} from '../../core/money/blind-spots.ts';
import { openStore, type Store } from '../../core/workspace/store.ts';
import { type DoctorFinding, problem, type SetupProblem, warning } from './finding.ts';

/** Jobs with one cause make one finding. It is a problem where it defeats a limit. */
function uncountedTroubles(store: Store): SetupProblem[] {
  return [...groupBy(uncountedJobs(store), ({ why, limited }) => `${limited} ${why}`).values()].map((alike) => {
    const [{ why = '', limited = false } = {}] = alike;
    const jobs = alike.map(({ job }) => job);
    const [, cause = why, fix = 'Have it write its usage to $LOOPKEEPER_USAGE_FILE.'] =
      /^(.+\.) ([A-Z].*)$/.exec(why) ?? [];
    const message = `${some(jobs, 5)}: not counted${limited ? ', so no limit of money holds' : ''}: ${cause}`;
    return { ...(limited ? problem : warning)(message, fix), jobs };
  });
}

/** Says nothing when all that was spent is counted at its price. */
export async function checkMoney(workspace: Workspace): Promise<DoctorFinding[]> {
  let store: Store | undefined;
  try {
    store = await openStore(workspace);
    return [
      ...uncountedTroubles(store),
      ...guessedModels(store).map((model) => warning(guessedText(model), GUESSED_FIX)),
      ...keyUsers(store).map((job) => ({ ...warning(`${job}: ${USED_KEY}`, USED_KEY_FIX), jobs: [job] })),
    ];
  } catch (error) {
    if (isBug(error)) throw error;
    // The checks of the workspace, SQLite and the ledgers say why the record cannot be read.
    return [];
  } finally {
    store?.close();
  }
}
