import { LOOP_ROUTES } from '../../features/agent-loops/loop-routes.ts';
import { MESSAGE_ROUTES } from '../../features/agent-loops/message-routes.ts';
import { ALERT_ROUTES } from '../../features/alerts/routes.ts';
import { SPEND_ROUTES } from '../../features/budget-audit/routes.ts';
import { EQUILIBRIUM_ROUTES } from '../../features/equilibrium/routes.ts';
import { EXECUTIVE_ROUTES } from '../../features/executive/routes.ts';
import { GOAL_ROUTES } from '../../features/goal/routes.ts';
import { JOB_ROUTES } from '../../features/jobs/job-routes.ts';
import { RUN_ROUTES } from '../../features/jobs/run-routes.ts';
import { ACTION_ROUTES } from '../../features/proposal-apply/routes.ts';
import { type Route, route } from '../../kit/api/route.ts';
import { anyObject, text } from '../../kit/api/shapes.ts';
import { openApiDocument } from './openapi.ts';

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
