// Putting a workspace's block into a crontab, and checking that it is still there.
import type { Workspace } from '../../store/workspace.ts';
import { planBlock } from './plan.ts';
import type { Tools } from './record.ts';
import { userTable } from './table.ts';

export function cronState(workspace: Workspace, tools: Tools): 'current' | 'stale' | 'missing' {
  const table = userTable(workspace);
  const text = table.read();
  const plan = planBlock(workspace, { name: table.name, text }, tools);
  if (!plan.hadBlock) return 'missing';
  return plan.text === text ? 'current' : 'stale';
}
