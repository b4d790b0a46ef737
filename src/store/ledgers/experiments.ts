import type { AnyLedger } from '../ledger-index.ts';

export const experimentLedger: AnyLedger = { file: 'experiments.jsonl', schema: '', project() {} };
