import { spawnCommand } from '../commands/spawn.ts';
import type { Definition } from '../program.ts';

export const tasksMenu: Definition[] = [spawnCommand];
