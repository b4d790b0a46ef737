// Not a command: a wrapper starts this for what its job has left running.

import { openWorkspaceRegardless } from '../../config/workspace.ts';
import { keepLeftovers, type Leftovers } from '../../core/runs/leftovers.ts';
import { FEATURES } from '../registry.ts';

const leftovers = JSON.parse(process.argv[2] ?? '') as Leftovers;
const context = { env: { ...process.env }, cwd: '/', now: Date.now, warn() {}, features: FEATURES };

void openWorkspaceRegardless(context, { home: leftovers.home })
  .then((workspace) => keepLeftovers(workspace, leftovers))
  .finally(() => process.exit());
