import { openApiDocument } from './openapi.ts';
import { type Route, route } from './route.ts';
import { ACTION_ROUTES } from './routes/actions.ts';
import { ALERT_ROUTES } from './routes/alerts.ts';
import { EQUILIBRIUM_ROUTES } from './routes/equilibrium.ts';
import { EXECUTIVE_ROUTES } from './routes/executive.ts';
import { GOAL_ROUTES } from './routes/goal.ts';
import { JOB_ROUTES } from './routes/jobs.ts';
import { LOOP_ROUTES } from './routes/loops.ts';
import { MESSAGE_ROUTES } from './routes/messages.ts';
import { RUN_ROUTES } from './routes/runs.ts';
import { SPEND_ROUTES } from './routes/spend.ts';
import { anyObject, text } from './shapes.ts';

const description = route('GET /openapi.json', {
  summary: 'This description of the API',
  gives: { openapi: text, paths: anyObject },
  answer: () => openApiDocument(ROUTES),
});

export const ROUTES: readonly Route[] = [
  ...JOB_ROUTES,
  ...RUN_ROUTES,
  ...SPEND_ROUTES,
  ...ACTION_ROUTES,
  ...ALERT_ROUTES,
  ...LOOP_ROUTES,
  ...EXECUTIVE_ROUTES,
  ...MESSAGE_ROUTES,
  ...EQUILIBRIUM_ROUTES,
  ...GOAL_ROUTES,
  description,
];
