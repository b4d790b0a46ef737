import { Hono } from 'hono';
import type { ServerEnv } from '../http/env.ts';

export const apiApp = (): Hono<ServerEnv> => new Hono<ServerEnv>();
