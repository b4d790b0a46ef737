// Alerts as they were first raised, however long ago. This reads the whole ledger, so no tick may call it.
import { usageError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';
import { type Line, parseLine, readLines } from '../../ledger/lines.ts';
import { ALERTS, type AlertEvent, type Condition, JOB_KINDS } from './events.ts';
import { alertId } from './state.ts';

const MOST_SHOWN = 10;

type Raised = Pick<Condition, 'kind' | 'name' | 'message'> & { id: string; raisedAt: string };

/** Those whose line has `text` in it, oldest first. A rename whose line has it too gives them their new name and id. */
export function raisedWith(workspace: Workspace, text: string): Raised[] {
  const found: Raised[] = [];
  for (const batch of readLines(statePath(workspace, ALERTS), 0)) {
    for (const bytes of batch.filter((line) => line.includes(text))) {
      const line = parseLine(bytes.toString('utf8')).value as Line<AlertEvent> | undefined;
      if (!line) continue;
      if (line.type === 'job.renamed') {
        const isIts = ({ id, kind }: Raised) => JOB_KINDS.includes(kind) && id === alertId({ kind, subject: line.was });
        for (const each of found.filter(isIts))
          Object.assign(each, { name: line.job, id: alertId({ kind: each.kind, subject: line.job }) });
      }
      if (line.type !== 'alert.raised') continue;
      const { id, kind, name, message, ts } = line;
      found.push({ id, kind, name, message, raisedAt: ts });
    }
  }
  return found;
}

/** The newest alerts that a name or the start of an id picks out. */
export function lookUp(workspace: Workspace, which: string): Raised[] {
  const found = raisedWith(workspace, '').filter(
    ({ id, name }) => name === which || (which !== '' && id.startsWith(which)),
  );
  if (found.length === 0) throw usageError(`No alert has had the id or job "${oneLine(which, 80)}".`);
  return found.slice(-MOST_SHOWN);
}
