import { mcpCommand } from '../commands/mcp.ts';
import { spawnCommand } from '../commands/spawn.ts';
import { taskCommand } from '../commands/task.ts';
import type { Definition } from '../program.ts';

export const tasksMenu: Definition[] = [taskCommand, mcpCommand, spawnCommand];
