// GitHub's REST API. This is the only request there is: a GET, to the configured origin and no other.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND, wallMinute } from '../../base/clock.ts';
import { codeOf, fault, messageOf, usageError } from '../../base/errors.ts';
import { readSecrets } from '../../base/secrets/env-file.ts';
import { isRecord, oneLine, scalarText, tryJson } from '../../base/text.ts';
import { GITHUB } from '../../config/keys/services.ts';
import { secretsPath, type Workspace } from '../../config/workspace.ts';
import { resolveUrl } from '../endpoint.ts';

const MOST = { redirects: 5, retries: 2, waitMs: 60 * SECOND };

/** A hundred issues of the greatest length fit. */
export const LARGEST_ANSWER = 32 << 20;

type Page = { value: unknown; next: URL | undefined };

type Rest = {
  /** The address of a path such as `repos/o/r/issues?state=open`. */
  at(path: string): URL;
  /** `what` names the thing asked for, in messages. */
  get(url: URL, what: string): Promise<Page>;
};

type Answer = { status: number; headers: Headers; value: unknown };

export const requestTimeoutMs = ({ config }: Workspace): number =>
  (config.github?.timeoutSeconds ?? GITHUB.defaults.timeoutSeconds) * SECOND;

const secretName = ({ config }: Workspace): string => config.github?.secret ?? GITHUB.defaults.secret;

/** From the env file alone: a token that happens to be in the caller's environment may be meant for another host. */
export function tokenOf(workspace: Workspace): string | undefined {
  const [name, file] = [secretName(workspace), secretsPath(workspace)];
  const token = readSecrets(file, [name])[name]?.trim() || undefined;
  if (!token && workspace.config.github?.secret) throw usageError(`github.secret: ${name} is not in ${file}.`);
  if (token && !/^[!-~]+$/.test(token)) throw usageError(`${file}: ${name} has a character that no token has.`);
  return token;
}

function baseOf(workspace: Workspace): URL {
  try {
    const { origin, pathname } = resolveUrl(workspace, workspace.config.github?.baseUrl ?? GITHUB.defaults.baseUrl);
    return new URL(origin + pathname.replace(/\/*$/, '/'));
  } catch (error) {
    throw usageError(`github.baseUrl: ${messageOf(error)}.`);
  }
}

async function bodyOf({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > LARGEST_ANSWER) throw new Error(`its answer is over ${LARGEST_ANSWER >> 20} MiB`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

const saidIn = ({ value }: Answer): string => oneLine((isRecord(value) && scalarText(value.message)) || '', 200);

/** How long a rate limit asks us to wait, by GitHub's three rules in their order; undefined for any other answer. */
function limitedFor(answer: Answer, now: number): number | undefined {
  const { status, headers } = answer;
  if (status !== 403 && status !== 429) return undefined;
  const seconds = (name: string): number | undefined =>
    /^\d{1,10}$/.test(headers.get(name) ?? '') ? Number(headers.get(name)) * SECOND : undefined;
  const reset = headers.get('x-ratelimit-remaining') === '0' ? seconds('x-ratelimit-reset') : undefined;
  const asked = seconds('retry-after') ?? (reset === undefined ? undefined : Math.max(0, reset - now) + SECOND);
  return asked ?? (status === 429 || /rate limit/i.test(saidIn(answer)) ? 60 * SECOND : undefined);
}

/** A proxy passes on links to the host behind it, so of a link to another origin only the query is used. */
function nextPage(url: URL, { headers }: Answer): URL | undefined {
  const [, link] = /<([^>]*)>\s*;\s*rel="?next\b/.exec(headers.get('link') ?? '') ?? [];
  if (!link || !URL.canParse(link, url.href)) return undefined;
  const next = new URL(link, url);
  return next.origin === url.origin ? next : new URL(next.search, url);
}

export function restApi(workspace: Workspace, signal?: AbortSignal): Rest {
  const [base, token, timeoutMs] = [baseOf(workspace), tokenOf(workspace), requestTimeoutMs(workspace)];
  const theToken = `${secretName(workspace)} in ${secretsPath(workspace)}`;
  const headers = {
    accept: 'application/vnd.github+json',
    'user-agent': 'loopkeeper',
    'x-github-api-version': '2022-11-28',
    ...(token ? { authorization: `Bearer ${token}` } : {}),
  };

  async function send(url: URL): Promise<Answer> {
    const deadline = AbortSignal.timeout(timeoutMs);
    try {
      const stop = signal ? AbortSignal.any([signal, deadline]) : deadline;
      const response = await fetch(url, { method: 'GET', headers, redirect: 'manual', signal: stop });
      return { status: response.status, headers: response.headers, value: tryJson(await bodyOf(response)) };
    } catch (error) {
      if (deadline.aborted) throw fault(`${base.host} gave no answer in ${timeoutMs / SECOND} s.`);
      const cause = (error instanceof Error && error.cause) || error;
      throw fault(`${base.host} cannot be read (${signal?.aborted ? 'stopped' : codeOf(cause) || messageOf(cause)}).`);
    }
  }

  function advice({ status }: Answer): string {
    if (status === 401) return `Renew ${theToken}.`;
    if (status === 410) return 'It was deleted, or the repository has its issues turned off.';
    if (status === 403 || status === 404)
      return token
        ? `Check the name, and that ${theToken} may read it.`
        : `Check the name. A private one needs ${theToken}.`;
    return 'Try again later.';
  }

  async function get(first: URL, what: string): Promise<Page> {
    let [url, redirects, retries] = [first, 0, 0];
    for (;;) {
      if (url.origin !== base.origin)
        throw fault(
          `${base.host} sends ${what} on to ${url.host || 'another place'}, and only github.baseUrl is read.`,
        );
      const answer = await send(url);
      const { status, value } = answer;
      if (status === 200 && value !== undefined) return { value, next: nextPage(url, answer) };
      if (status === 200) throw fault(`${base.host} did not answer with JSON. Check that github.baseUrl is its API.`);

      const location = status >= 300 && status < 400 ? answer.headers.get('location') : null;
      if (location && URL.canParse(location, url.href)) {
        redirects += 1;
        if (redirects > MOST.redirects)
          throw fault(`${base.host} redirects ${what} more than ${MOST.redirects} times.`);
        url = new URL(location, url);
        continue;
      }

      const limit = limitedFor(answer, workspace.realNow());
      const wait = limit ?? (status >= 500 ? 250 * 4 ** retries : Infinity);
      if (retries < MOST.retries && wait <= MOST.waitMs) {
        retries += 1;
        // A stop ends the wait, and the next request reports it.
        await sleep(wait, undefined, { signal }).catch(() => undefined);
      } else if (limit === undefined) {
        const said = workspace.redact(saidIn(answer));
        throw fault(`${base.host} answered ${status}${said && ` (${said})`} for ${what}. ${advice(answer)}`);
      } else {
        const until = wallMinute(workspace.realNow() + limit, workspace.config.timezone);
        throw fault(
          `${base.host}'s rate limit is used up until ${until}.${token ? '' : ` ${theToken} would raise it.`}`,
        );
      }
    }
  }

  return { at: (path) => new URL(path, base), get };
}
