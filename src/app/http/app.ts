// The table of routes as a Hono app.
import { type Context, Hono } from 'hono';
import { messageOf, usageError } from '../../base/errors.ts';
import { decodeText } from '../../base/files.ts';
import { groupBy } from '../../base/lists.ts';
import { oneLine } from '../../base/text.ts';
import { type Features, loadAll } from '../../config/features.ts';
import { API, HttpProblem } from '../../kit/api/failure.ts';
import type { Launched } from '../../kit/api/launch.ts';
import type { ServerEnv } from '../../kit/api/route.ts';
import { PARAMETER, type Route, route } from '../../kit/api/route.ts';
import * as shape from '../../kit/api/shapes.ts';
import { openApiDocument } from './openapi.ts';

/** A query is all text. What does not read as its field's type is left so, for the check to complain of. */
function queryFields(c: Context, { fields }: Route): object {
  const { properties } = fields.inputSchema();
  const typed = Object.entries(c.req.queries()).map(([name, [text = '', ...more]]) => {
    if (more.length > 0) throw usageError(`${oneLine(name, 40)} is given more than once.`);
    const type = properties[name]?.type;
    if (type === 'integer' && /^-?\d+$/.test(text)) return [name, Number(text)];
    return [name, type === 'boolean' && /^(true|false)$/.test(text) ? text === 'true' : text];
  });
  return Object.fromEntries(typed);
}

function bodyFields(c: Context, body: Buffer): unknown {
  // `?job=x` must not be passed over, and so pause everything.
  const [misplaced] = Object.keys(c.req.query());
  if (misplaced !== undefined)
    throw usageError(`"${oneLine(misplaced, 40)}" is in the query. This route takes its fields as a JSON body.`);
  if (body.length === 0) return {};
  if (!/^application\/json\s*(;|$)/i.test(c.req.header('Content-Type') ?? ''))
    throw new HttpProblem(415, 'Send the body as JSON, with "Content-Type: application/json".');
  const text = decodeText(body, 'The body');
  try {
    // As it is, `null` would pass for no fields.
    return JSON.parse(text) ?? [];
  } catch (error) {
    throw usageError(`The body is not JSON: ${oneLine(messageOf(error), 200)}`);
  }
}

function answerLaunch(c: Context, result: Launched): Response {
  if (result.launch || result.kept) return c.json(result, 202);
  return c.json({ ...result, error: `${result.job} skipped: ${result.reason}`, exitCode: 1 }, 409);
}

async function serve(c: Context<ServerEnv>, route: Route): Promise<Response> {
  const given = route.fieldsIn === 'query' ? queryFields(c, route) : bodyFields(c, c.var.body);
  const input = await route.fields.call(await c.var.regardless(), given, { via: 'http', name: 'operator' });
  const params: Record<string, string> = c.req.param();
  const odd = Object.values(params).find((value) => value !== oneLine(value, 200));
  if (odd !== undefined) throw new HttpProblem(404, `Nothing is called "${oneLine(odd, 80)}".`);
  const result = await route.answer({ ...c.var, params, input });
  return route.launches ? answerLaunch(c, result as Launched) : c.json(result);
}

export async function routesOf({ manifests }: Features): Promise<Route[]> {
  const description = route('GET /openapi.json', {
    summary: 'This description of the API',
    gives: { openapi: shape.text, paths: shape.anyObject },
    answer: () => openApiDocument(routes),
  });
  const routes: Route[] = [...(await loadAll(manifests.flatMap((each) => each.routes ?? []))).flat(), description];
  return routes;
}

export async function apiApp(features: Features): Promise<Hono<ServerEnv>> {
  const app = new Hono<ServerEnv>();
  for (const [path, routes] of groupBy(await routesOf(features), (each) => each.path.replace(PARAMETER, ':$1'))) {
    for (const route of routes) app.on(route.method, path, (c) => serve(c, route));
    const methods = routes.map(({ method }) => method);
    app.all(path, (c) => {
      c.header('Allow', methods.join(', '));
      throw new HttpProblem(405, `This route takes ${methods.join(' or ')}.`);
    });
  }
  return app.all('*', (c) => {
    throw new HttpProblem(404, `${oneLine(c.req.path, 200)} is not a route. ${API}/openapi.json lists them.`);
  });
}
