// What the operator should hear of the record itself, and of work that was cut after its run had been recorded as ok.
import fs from 'node:fs';
import { DAY } from '../../base/clock.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';
import { alteredFile } from '../../ledger/lines.ts';
import { runLedger } from '../runs/ledger.ts';
import { cutLeftoversSince, shortId } from '../runs/queries.ts';
import type { Store } from '../workspace/store.ts';
import type { Condition } from './events.ts';

export function alteredLedgers(workspace: Workspace): Condition[] {
  return workspace.features.ledgers.flatMap(({ file }): Condition[] => {
    const ledger = statePath(workspace, file);
    if (!fs.existsSync(alteredFile(ledger))) return [];
    const waits = ` Paid work under a budget waits until you restore it, or delete ${alteredFile(ledger)}.`;
    const message = `${ledger} was cut or edited. "loopkeeper verify" says where.${file === runLedger.file ? waits : ''}`;
    return [{ kind: 'store', subject: `ledger ${file}`, name: `the ledger ${file}`, message }];
  });
}

/** It stays one alert for as long as that goes on happening to a job. */
export const leftoverNews = (store: Store): Condition[] =>
  cutLeftoversSince(store, store.now() - 2 * DAY).map(({ job, run, reason }) => ({
    kind: 'leftovers',
    subject: job,
    name: job,
    message: `What run ${shortId(run)} of ${job} left running was ended: it ${reason}. Raise timeoutSeconds, or set keepLeftovers: true.`,
  }));
