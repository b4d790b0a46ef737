import { reportCommand } from '../commands/report.ts';
import type { Definition } from '../program.ts';

export const pagesMenu: Definition[] = [reportCommand];
