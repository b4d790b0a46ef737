// The domains of trust that the config declares, and which of them an action is in.

import type { Workspace } from '../../config/workspace.ts';
import { type ActionStore, kindNames, namedTarget } from '../../core/actions/kinds/kinds.ts';
import { type ActionKind, bareTarget } from '../../core/actions/ledger.ts';
import { DOMAIN, LEVELS } from './config.ts';
import type { Terms } from './rules.ts';

export type Domain = Terms & { name: string; kinds: ActionKind[]; targets: string[] | undefined; initial: number };

export function domainsOf(workspace: Workspace): Domain[] {
  const { trust } = workspace.config;
  const thresholds = { ...LEVELS.defaults, ...trust?.levels };
  return Object.entries(trust?.domains ?? {}).map(([name, settings]) => {
    const { kinds = kindNames(workspace), targets, initial, ceiling, firebreak } = { ...DOMAIN.defaults, ...settings };
    return { name, kinds, targets, initial: Math.min(initial, ceiling), ceiling, thresholds, loosest: firebreak };
  });
}

/** The domain whose targets fit most closely; else the first that takes the whole kind; else its command's own. */
export function domainOf(store: ActionStore, kind: ActionKind, target: string): string | undefined {
  const ofKind = domainsOf(store).filter(({ kinds }) => kinds.includes(kind));
  const written = ofKind.flatMap(({ targets = [] }) => targets);
  const named = namedTarget(store, kind, target, written);
  return (
    ofKind.find(({ targets }) => (named === undefined ? !targets : targets?.includes(named))) ??
    ofKind.find(({ targets }) => targets?.includes(bareTarget(kind, target)))
  )?.name;
}
