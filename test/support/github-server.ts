// The part of GitHub's REST API that is read, on loopback.
import { once } from 'node:events';
import http from 'node:http';
import { onTestFinished } from 'vitest';

export const TOKEN = 'token-for-the-loopback-server-1';

export const issue = (number, more = {}) => ({
  number,
  title: `Issue ${number}`,
  body: `The text of ${number}.`,
  state: 'open',
  html_url: `https://git.example/acme/app/issues/${number}`,
  user: { login: 'reporter' },
  labels: [],
  comments: 0,
  created_at: '2026-03-01T00:00:00Z',
  ...more,
});

/** Serves `issues` as acme/app. Each of `first`, as `{status, headers, body}` or `{hang}`, answers one request before that. */
export async function githubServer(issues = [], pageSize = 100) {
  const api = { issues, comments: {}, first: [], requests: [], url: '', linkBase: undefined };
  const server = http.createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, api.url);
    api.requests.push({ method: request.method, url: request.url, authorization: request.headers.authorization });
    const send = ({ status = 200, headers = {}, body = {}, hang = false }) =>
      hang || response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
    if (api.first.length > 0) return send(api.first.shift());

    const [found, number, comments] =
      /\/(?:repos\/acme\/app|repositories\/7)\/issues(?:\/(\d+)(\/comments)?)?$/.exec(pathname) ?? [];
    const one = api.issues.find((each) => each.number === Number(number));
    if (!found || (number && !one)) return send({ status: 404, body: { message: 'Not Found' } });
    const page = Number(searchParams.get('page') ?? 1);
    const thread = (api.comments[number] ?? []).slice((page - 1) * pageSize, page * pageSize);
    if (number) return send({ body: comments ? thread : one });
    const open = api.issues.filter(({ state }) => state === 'open');
    const link = (n, rel) => `<${api.linkBase ?? api.url}/repositories/7/issues?page=${n}>; rel="${rel}"`;
    const links = [page > 1 && link(page - 1, 'prev'), page * pageSize < open.length && link(page + 1, 'next')];
    return send({
      headers: { link: links.filter(Boolean).join(', ') },
      body: open.slice((page - 1) * pageSize, page * pageSize),
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  api.url = `http://127.0.0.1:${server.address().port}`;
  return api;
}
