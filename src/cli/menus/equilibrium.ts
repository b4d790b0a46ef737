import { equilibriumCommand } from '../commands/equilibrium.ts';
import { weeklyReviewCommand } from '../commands/weekly-review.ts';
import type { Definition } from '../program.ts';

export const equilibriumMenu: Definition[] = [equilibriumCommand, weeklyReviewCommand];
