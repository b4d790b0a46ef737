// The operator's own HTTP endpoints: a URL from the config, and a call whose errors do not give that URL away.
import querystring from 'node:querystring';
import { codeOf, fault, messageOf } from '../store/errors.ts';
import { namedSecrets, type Workspace } from '../store/workspace.ts';

/** A configured URL with each $NAME filled in from the env file. */
export function resolveUrl(workspace: Workspace, template: string): URL {
  const filled = template.replace(/\$(?:\{(\w+)\}|([a-z_]\w*))/gi, (_match, braced, bare) => {
    const name: string = braced ?? bare;
    return namedSecrets(workspace, [name])[name] ?? '';
  });
  if (!/^https?:\/\//i.test(filled) || !URL.canParse(filled))
    throw fault(`${template.match(/\$\{?\w+\}?/g)?.join(' and ')} does not make it an http or https URL`);
  return new URL(filled);
}

/** Throws unless the answer is 2xx. The error names only the host, since the rest of such a URL is its password. */
export async function request(target: URL, init: RequestInit, timeoutMs: number): Promise<void> {
  const url = new URL(target);
  const headers = new Headers(init.headers);
  if (url.username || url.password) {
    // decodeURIComponent would throw at a password with a plain % in it.
    const login = querystring.unescape(`${url.username}:${url.password}`);
    headers.set('authorization', `Basic ${Buffer.from(login).toString('base64')}`);
    [url.username, url.password] = ['', ''];
  }
  let response: Response;
  try {
    response = await fetch(url, { ...init, headers, redirect: 'manual', signal: AbortSignal.timeout(timeoutMs) });
    await response.body?.cancel();
  } catch (error) {
    const { name, cause } = error as Error;
    const why =
      name === 'TimeoutError'
        ? `gave no answer in ${timeoutMs / 1000} s`
        : `cannot be reached (${codeOf(cause) || messageOf(cause ?? name)})`;
    throw fault(`${url.host} ${why}`);
  }
  if (!response.ok) throw fault(`${url.host} answered ${response.status}`);
}
