import type { AnyLedger } from '../ledger-index.ts';

export const equilibriumLedger: AnyLedger = { file: 'equilibrium.jsonl', schema: '', project() {} };
