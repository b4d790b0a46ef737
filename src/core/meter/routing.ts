// Points a job, or an agent that it is starting, at the meter, and notes where each of those addresses leads.

import type { AgentCli, CliLaunch, Routing } from '../../adapters/agents/agent.ts';
import { routeSdks } from '../../adapters/agents/sdks.ts';
import { messageOf } from '../../base/errors.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { sha256 } from '../../base/text.ts';
import type { MeterMark } from '../../config/meter-env.ts';
import { agentFolder } from '../runs/run-files.ts';

/** An upstream, and the variables that say how the job would have reached it. */
export type MeterRoute = { id: string; origin: string; network: Env };

type Routed = { env: Env; routes: MeterRoute[]; agents: Map<AgentCli, Routing> };

const PROXY = /^(?:https?|all)_proxy$/i;
const NETWORK = /^(?:https?|all|no)_proxy$|^NODE_TLS_REJECT_UNAUTHORIZED$/i;

/** What Node, OpenSSL, Python, curl and Codex read further authorities from. */
export const CA_VARIABLES = [
  'NODE_EXTRA_CA_CERTS',
  'SSL_CERT_FILE',
  'REQUESTS_CA_BUNDLE',
  'CURL_CA_BUNDLE',
  'CODEX_CA_CERTIFICATE',
];

/** Keeps the job from asking its proxy for the meter. */
function exceptLoopback(env: Env): Env {
  const listed = env.no_proxy ?? env.NO_PROXY;
  if (listed === '*') return {};
  const adding = (list = listed): string => [list, '127.0.0.1'].filter(Boolean).join(',');
  return { no_proxy: adding(env.no_proxy), NO_PROXY: adding(env.NO_PROXY) };
}

export async function routeToMeter(
  { home, job, base }: Pick<MeterMark, 'home' | 'job' | 'base'>,
  given: Omit<CliLaunch, 'via' | 'scratch'>,
  agents: readonly AgentCli[],
): Promise<Routed> {
  const variables = Object.entries(given.env).filter(([, value]) => value);
  const proxies = variables.filter(([name]) => PROXY.test(name));
  if (proxies.some(([, url = '']) => /^socks/i.test(url))) {
    const bypass = 'it has a SOCKS proxy';
    return { env: {}, routes: [], agents: new Map(agents.map((agent) => [agent, { bypass }])) };
  }
  const network = Object.fromEntries(variables.filter(([name]) => NETWORK.test(name) || CA_VARIABLES.includes(name)));
  const routes = new Map<string, MeterRoute>();

  function via(url: string): string {
    const [, scheme, user = '', host, rest] = /^(https?:\/\/)([^/?#]*@)?([^/?#]+)(.*)$/is.exec(url.trim()) ?? [];
    if (!host || !URL.canParse(url) || url.includes(base.slice('http://'.length))) return url;
    const { origin } = new URL(`${scheme}${host}`);
    const id = sha256(JSON.stringify([origin, network])).slice(0, 8);
    routes.set(id, { id, origin, network });
    return `http://${user}${base.slice('http://'.length)}/${id}${rest}`;
  }

  const env = { ...routeSdks({ ...given, via, scratch: '' }) };
  const routings = new Map<AgentCli, Routing>();
  for (const agent of agents) {
    const scratch = agentFolder({ home }, job, agent.program);
    const routing = await agent
      .setup()
      .then(({ route }) => route({ ...given, via, scratch }))
      .catch((error): Routing => ({ bypass: `its settings could not be read (${messageOf(error)})` }));
    routings.set(agent, routing);
    Object.assign(env, routing.env);
  }
  if (routes.size > 0 && proxies.length > 0) Object.assign(env, exceptLoopback(given.env));
  return { env, routes: [...routes.values()], agents: routings };
}
