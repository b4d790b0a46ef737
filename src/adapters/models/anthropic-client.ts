// Anthropic's SDK, set up as we use it. It is large, and so is loaded only for a call.
import Anthropic from '@anthropic-ai/sdk';
import * as undici from 'undici';

export { APIError } from '@anthropic-ai/sdk';

/** Node's own fetch gives up after 300 s of silence, and the SDK would then send the request again. */
function patientFetch(): typeof fetch {
  // Node's own obeys a proxy's variables only when it is told to.
  const Agent = process.env.NODE_USE_ENV_PROXY === '1' ? undici.EnvHttpProxyAgent : undici.Agent;
  const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  const patient = (url: string, init?: object): Promise<unknown> => undici.fetch(url, { ...init, dispatcher });
  return patient as typeof fetch;
}

/** Left to itself, the SDK takes its key and address from the machine, and obeys a retry-after of any length. */
export const clientFor = (apiKey: string, baseURL: string, timeout: number): Anthropic =>
  new Anthropic({ apiKey, baseURL, timeout, logLevel: 'off', openTelemetry: false, fetch: patientFetch() });
