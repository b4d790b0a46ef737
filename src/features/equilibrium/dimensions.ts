import { usageError } from '../../base/errors.ts';
import { didYouMean } from '../../base/suggest.ts';
import { oneLine } from '../../base/text.ts';
import type { Config } from '../../config/schema.ts';
import type { DimensionConfig } from './config.ts';

export const dimensionsOf = (config: Config): [name: string, declared: DimensionConfig][] =>
  Object.entries(config.equilibrium?.dimensions ?? {});

export const NONE_DECLARED = 'No dimension is declared. "loopkeeper equilibrium init" adds eight to start from.';

export function requireDimension(config: Config, name: string): void {
  const names = dimensionsOf(config).map(([each]) => each);
  if (names.includes(name)) return;
  if (names.length === 0) throw usageError(NONE_DECLARED);
  const hint = didYouMean(oneLine(name, 80), names) || ` They are ${names.join(', ')}.`;
  throw usageError(`"${oneLine(name, 80)}" is not a dimension.${hint}`);
}
