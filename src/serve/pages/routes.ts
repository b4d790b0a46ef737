import type { Hono } from 'hono';
import type { ServerEnv } from '../http/env.ts';

export function mountPages(app: Hono<ServerEnv>): void {
  app.get('/', (c) => c.redirect('/api/v1/status'));
}
