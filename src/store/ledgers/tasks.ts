import type { AnyLedger } from '../ledger-index.ts';

export const taskLedger: AnyLedger = { file: 'tasks.jsonl', schema: '', project() {} };
