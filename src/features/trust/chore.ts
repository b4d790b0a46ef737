import { count } from '../../base/format.ts';
import { groupBy } from '../../base/lists.ts';
import type { Chore } from '../../kit/feature.ts';
import { trustScoreText } from './rules.ts';
import { settleTrust } from './settle.ts';

export const updateTrust: Chore = async (store) => {
  const moves = settleTrust(store).filter(({ from, to }) => from !== to);
  return [...groupBy(moves, ({ domain }) => domain)].map(([domain, lines]) => {
    const kept = lines.filter(({ cause }) => cause === 'kept').length;
    const causes = [lines.find(({ cause }) => cause === 'unused')?.why, kept > 0 && count(kept, 'kept action')];
    const [from, to] = [lines[0]?.from ?? 0, lines.at(-1)?.to ?? 0].map(trustScoreText);
    return `Trust in ${domain} ${store.dryRun ? 'would go' : 'went'} from ${from} to ${to}, for ${causes.filter(Boolean).join(' and ')}.`;
  });
};
