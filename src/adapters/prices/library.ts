import { createRequire } from 'node:module';
import type * as GenaiPrices from '@pydantic/genai-prices';

let loaded: typeof GenaiPrices | undefined;

/** It takes longer to load than a gate takes to answer, so that waits for the first tokens that need a price. */
export function genaiPrices(): typeof GenaiPrices {
  loaded ??= createRequire(import.meta.url)('@pydantic/genai-prices') as typeof GenaiPrices;
  return loaded;
}
