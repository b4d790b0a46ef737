// What every request passes before a handler sees it.
import type { Context, MiddlewareHandler } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { sha256 } from '../../base/text.ts';
import { API, HttpProblem } from '../../kit/api/failure.ts';
import type { Grant, ServerEnv } from '../../kit/api/route.ts';
import { grantOf, hashesTo } from './tokens.ts';

const LARGEST_BODY = 1 << 20;

/** `token` is the one in the link, which lives only in this process. */
export type Door = { home: string; port: number; token: string };

type Guard = MiddlewareHandler<ServerEnv>;

const HEADERS = {
  'Content-Security-Policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  'X-Content-Type-Options': 'nosniff',
  // Under no-referrer a browser would send "Origin: null" with our own forms.
  'Referrer-Policy': 'same-origin',
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Cross-Origin-Opener-Policy': 'same-origin',
};

export const safeHeaders: Guard = async (c, next) => {
  await next();
  for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
  if (!c.res.headers.has('Cache-Control')) c.header('Cache-Control', 'no-store');
};

const onlyLooks = (c: Context): boolean => c.req.method === 'GET' || c.req.method === 'HEAD';

/**
 * A page anywhere can make a browser call loopback, and can point a name of its own at it. To a browser another port
 * of this machine is the same site, so the cookie's SameSite is not enough.
 */
export function ownOriginOnly({ port }: Door): Guard {
  const hosts = ['127.0.0.1', 'localhost'].map((name) => new URL(`http://${name}:${port}`).host);
  return (c, next) => {
    const [host = '', origin] = [c.req.header('Host')?.toLowerCase(), c.req.header('Origin')];
    if (!hosts.includes(host)) throw new HttpProblem(403, `This server answers only as ${hosts.join(' or ')}.`);
    const isEmbedded =
      /-site$/.test(c.req.header('Sec-Fetch-Site') ?? '') && c.req.header('Sec-Fetch-Dest') !== 'document';
    if (isEmbedded || (origin !== undefined && origin !== `http://${host}`))
      throw new HttpProblem(403, `This server takes no request from a page that is not on http://${host}.`);
    return next();
  };
}

function requireScope(c: Context, grant: Grant): void {
  if (grant.scope === 'read' && !onlyLooks(c)) throw new HttpProblem(403, 'This token may only read.');
  if (grant.scope !== 'events') return;
  const [, loop] = new RegExp(`^${API}/loops/([^/]+)/events$`).exec(c.req.path) ?? [];
  if (loop === undefined || loop !== (grant.loop ?? loop))
    throw new HttpProblem(403, `This token may only send events, to ${API}/loops/${grant.loop ?? 'NAME'}/events.`);
}

export function tokenOnly(door: Door): Guard {
  const hash = sha256(door.token);
  // A browser shares cookies between ports, and two workspaces may be served at once.
  const cookie = `loopkeeper-${door.port}`;
  const unknown = (): Error =>
    new HttpProblem(
      401,
      'This needs a token. Open the link that "loopkeeper serve" printed, which is new at each start, or send "Authorization: Bearer TOKEN".',
    );

  /** Trades the token in a link for a cookie, so that it does not stay in the address bar. */
  function letIn(c: Context): Response {
    const url = new URL(c.req.url);
    if (!hashesTo(url.searchParams.get('token') ?? '', hash)) throw unknown();
    url.searchParams.delete('token');
    setCookie(c, cookie, door.token, { httpOnly: true, sameSite: 'Strict', path: '/' });
    // Two slashes would name another host.
    return c.redirect(url.pathname.replace(/^\/+/, '/') + url.search, 303);
  }

  function grantFor(c: Context): Grant | undefined {
    const [, bearer] = /^Bearer +(\S+)$/i.exec(c.req.header('Authorization') ?? '') ?? [];
    if (bearer !== undefined) return hashesTo(bearer, hash) ? { scope: 'all' } : grantOf(door, bearer);
    if (!hashesTo(getCookie(c, cookie) ?? '', hash)) return undefined;
    if (onlyLooks(c) || c.req.header('Origin') !== undefined) return { scope: 'all' };
    throw new HttpProblem(
      403,
      'A change that comes with the cookie needs an Origin header. A program sends a Bearer token.',
    );
  }

  return async (c, next) => {
    if (onlyLooks(c) && c.req.query('token') !== undefined) return letIn(c);
    const grant = grantFor(c);
    if (!grant) throw unknown();
    requireScope(c, grant);
    return next();
  };
}

/** The body is counted as it arrives, since it may give no length. */
export const smallBodiesOnly: Guard = async (c, next) => {
  const chunks: Uint8Array[] = [];
  let size = 0;
  const refuseOver = (length: number): void => {
    if (length > LARGEST_BODY) throw new HttpProblem(413, `The body has over ${LARGEST_BODY >> 10} kB.`);
  };
  refuseOver(Number(c.req.header('Content-Length')));
  try {
    // Cancelling would drop the connection before the sender had its answer.
    for await (const chunk of c.req.raw.body?.values({ preventCancel: true }) ?? []) {
      size += chunk.length;
      refuseOver(size);
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof HttpProblem ? error : new HttpProblem(400, 'The body did not arrive whole.');
  }
  c.set('body', Buffer.concat(chunks));
  return next();
};
