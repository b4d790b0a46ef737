// `loopkeeper serve` on a sandbox, and a client that may send any header.
import http from 'node:http';
import * as z from 'zod/mini';
import { routesOf } from '../../src/app/http/app.ts';
import { PARAMETER } from '../../src/kit/api/route.ts';
import { features } from './features.ts';
import { until } from './sandbox.ts';

export const ROUTES = await routesOf(features);

/** A list of chunks is sent with no length. */
export function send(port, method, path, { headers = {}, body } = {}) {
  return new Promise((resolve, reject) => {
    const request = http.request({ host: '127.0.0.1', port, method, path, headers, agent: false }, async (response) => {
      const text = Buffer.concat(await response.toArray()).toString();
      const isJson = response.headers['content-type']?.includes('json');
      resolve({ status: response.statusCode, headers: response.headers, text, json: isJson && JSON.parse(text) });
    });
    request.on('error', reject);
    if (Array.isArray(body)) for (const chunk of body) request.write(chunk);
    request.end(Array.isArray(body) ? undefined : body);
  });
}

/** `api('POST /pause', {job})` calls a route, and throws if it succeeds with less than the route declares. */
export async function serve(box, flags = '') {
  const server = box.run(`loopkeeper serve --port 0 --json${flags}`);
  await until(() => server.output.stdout.endsWith('\n'));
  const { port, token, error } = JSON.parse(server.output.stdout);
  if (error) throw new Error(error);

  async function api(address, fields, as = token) {
    const [method, path] = address.split(' ');
    const headers = { authorization: `Bearer ${as}`, 'content-type': 'application/json' };
    const body = typeof fields === 'object' ? JSON.stringify(fields) : fields;
    const answer = await send(port, method, `/api/v1${path}`, { headers, body });
    const route = ROUTES.find(
      (each) => each.method === method && new RegExp(`^${each.path.replace(PARAMETER, '[^/]+')}(\\?|$)`).test(path),
    );
    if (answer.status < 300) z.looseObject(route.gives).parse(answer.json);
    return answer;
  }
  return { api, server, port, token, get: async (path) => (await api(`GET ${path}`)).json };
}
