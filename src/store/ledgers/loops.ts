import type { AnyLedger } from '../ledger-index.ts';

export const loopLedger: AnyLedger = { file: 'loops.jsonl', schema: '', project() {} };
