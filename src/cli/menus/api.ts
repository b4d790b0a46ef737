import { serveCommand } from '../commands/serve.ts';
import { tokensCommand } from '../commands/tokens.ts';
import type { Definition } from '../program.ts';

export const apiMenu: Definition[] = [serveCommand, tokensCommand];
