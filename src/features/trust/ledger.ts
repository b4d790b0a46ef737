// The trust lines of state/auto-action-log.jsonl. They share that ledger so that an outcome and its price are one write.

import { actionLedger } from '../../core/actions/ledger.ts';
import type { Line } from '../../ledger/lines.ts';
import type { Ledger, Tables } from '../../ledger/tables.ts';

export type TrustOutcome = 'kept' | 'failed' | 'rolled_back' | 'undone';

export type TrustChanged = {
  type: 'trust.changed';
  domain: string;
  cause: TrustOutcome | 'opened' | 'unused' | 'operator';
  from: number;
  to: number;
  why: string;
  /** For an outcome: the id of the action. */
  action?: string;
  /** The last date for which disuse has been charged. */
  through: string;
};

const schema = `
  CREATE TABLE trust_lines (
    seq INTEGER PRIMARY KEY, domain TEXT NOT NULL, action TEXT, at INTEGER NOT NULL, line TEXT NOT NULL);
  CREATE INDEX trust_lines_by_domain ON trust_lines (domain);
  CREATE INDEX trust_lines_by_action ON trust_lines (action);`;

function project(tables: Tables, line: Line<TrustChanged>): void {
  if (line.type !== 'trust.changed') return;
  const { seq, domain, action = null, ts } = line;
  const values = [seq, domain, action, Date.parse(ts), JSON.stringify(line)];
  tables.run('REPLACE INTO trust_lines VALUES (?, ?, ?, ?, ?)', ...values);
}

export const trustLedger: Ledger<TrustChanged> = { file: actionLedger.file, schema, project };
