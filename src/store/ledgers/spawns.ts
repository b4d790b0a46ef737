import type { AnyLedger } from '../ledger-index.ts';

export const spawnLedger: AnyLedger = { file: 'spawns.jsonl', schema: '', project() {} };
