// The providers' SDKs, and most tools that are built on them, take their address from the environment.
import fs from 'node:fs';
import { tryTo } from '../../base/errors.ts';
import { ancestry } from '../../base/files.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { type CliLaunch, settingsText } from './agent.ts';

export const ANTHROPIC = 'https://api.anthropic.com';

/** The first variable is the SDK's own, and the others are those of LangChain and LiteLLM. */
type Sdk = { name: string; imported: RegExp; variables: string[]; url?: string; unless?: string };

const SDKS: readonly Sdk[] = [
  {
    name: "Anthropic's SDK",
    imported: /(?:import|from) anthropic\b|@anthropic-ai\/sdk/,
    variables: ['ANTHROPIC_BASE_URL', 'ANTHROPIC_API_URL', 'ANTHROPIC_API_BASE'],
    url: ANTHROPIC,
  },
  {
    name: "OpenAI's SDK",
    imported: /(?:import|from) openai\b|(?:from |require\()['"]openai['"]/,
    variables: ['OPENAI_BASE_URL', 'OPENAI_API_BASE'],
    url: 'https://api.openai.com/v1',
    // Its Azure client refuses to start with both an endpoint and a base URL.
    unless: 'AZURE_OPENAI_ENDPOINT',
  },
  // Gemini CLI's adapter gives this one its default, where that does not stop the CLI.
  { name: "Google's SDK", imported: /google[./]genai|google import genai/, variables: ['GOOGLE_GEMINI_BASE_URL'] },
  { name: "OpenRouter's SDK", imported: /@openrouter\//, variables: ['OPENROUTER_BASE_URL', 'OPENROUTER_API_BASE'] },
];

const PROVIDER_HOSTS =
  /api\.(?:anthropic|openai|deepseek|groq)\.com|api\.(?:x|mistral)\.ai|openrouter\.ai(?=\/api)|(?:generativelanguage|aiplatform)\.googleapis\.com|openai\.azure\.com|bedrock-runtime/;

/** A URL at one of them, but for its list of models, which is how a script checks a key. */
const PROVIDER_URL = new RegExp(
  String.raw`(?:://[\w.-]*?|Connection\(["']|host(?:name)?: ?["'])(${PROVIDER_HOSTS.source})(?!\S*/models\b[^/])`,
  'g',
);

/** The ports of Ollama and LM Studio. */
const AT_HOME = /:(?:11434|1234)$/;

// Every metered start pays for compiling these patterns, so each is tried only on text that has the name.

/** The address that follows a variable's name in some text: what it is set to, or falls back on. */
const addressIn = (text: string, name: string): string | undefined =>
  text.includes(name) ? new RegExp(String.raw`${name}\b.{0,12}?(https?://[\w.:-]+)`).exec(text)?.[1] : undefined;

const setsIn = (text: string, name: string): boolean =>
  text.includes(name) && new RegExp(String.raw`(?<![\w{$])${name}["'\]\s]*=(?!=|["']?\$\{?${name})`).test(text);

/** The meter's address means nothing in a container, or on another machine. */
function isHandedOn(script: string, name: string): boolean {
  if (!script.includes(name) && !script.includes('compose')) return false;
  const toContainer = String.raw`\s(?:-e|--env|--build-arg)[ =]?["']?(?:\w+=["']?\$\{?)?${name}\b`;
  const byShell = String.raw`(?:^|[;&|(])\s*(?:ssh|kubectl) .*\$\{?${name}\b`;
  return new RegExp(String.raw`${toContainer}|${byShell}|(?:docker|podman)[- ]compose\b.* (?:run|up)\b`, 'm').test(
    script,
  );
}

/** A path from the root takes the place of the meter's own. */
const losesPath = (script: string, name: string): boolean =>
  script.includes(name) &&
  new RegExp(String.raw`new URL\(\s*['"\x60]/[^,]*,[^)]*${name}|urljoin\(.*${name}.*, *['"]/`).test(script);

/** With `bypass`, it is known to run past the meter. With `doubt`, it has if the meter sees no call. */
export type Unseen = { name: string; bypass?: string; doubt?: string };

/** The providers that a script calls by their own addresses, and the SDKs that `routed` does not lead to the meter. */
export function unseenIn(script: string, folders: readonly string[] = [], routed?: Env): Unseen[] {
  const lines = script
    .split('\n')
    .filter((line) => !SDKS.some(({ variables }) => variables.some((name) => line.includes(name))));
  const hosts = new Set([...`${lines.join('\n')}\n`.matchAll(PROVIDER_URL)].map(([, host = '']) => host));
  const loaded = /(?:^|[\s;])(?:\.|source) +\S*\.env\b|override\W+true/im.test(script) ? envFilesIn(folders) : '';
  return [
    ...[...hosts].map((name) => ({ name, bypass: routed && 'the job calls that address itself' })),
    ...SDKS.flatMap(({ name, imported, variables }): Unseen[] => {
      if (variables.some((each) => AT_HOME.test(addressIn(`${script}\n${loaded}`, each) ?? ''))) return [];
      const named = variables.find((each) => script.includes(each));
      const set = variables.find((each) => setsIn(script, each) || setsIn(loaded, each));
      if (!routed) return imported.test(script) || named ? [{ name }] : [];
      const isLeft = !variables.some((each) => routed[each]);
      const cause = set ? `its script sets ${set}` : `${named ?? variables[0]} could not safely be changed`;
      if (imported.test(script)) return set || isLeft ? [{ name, bypass: cause }] : [];
      return set || (isLeft && named) ? [{ name: set ?? named ?? name, doubt: cause }] : [];
    }),
  ];
}

function envFilesIn(folders: readonly string[]): string {
  const files = [...new Set(folders.flatMap(ancestry))].flatMap((folder) => [`${folder}/.env`, `${folder}/.env.local`]);
  // If we cannot read one, the job cannot either.
  const read = (file: string): string => tryTo(() => settingsText(file))?.replace(/^\s*#.*/gm, '') ?? '';
  return files.filter(fs.existsSync).map(read).join('\n');
}

/** The job reaches its provider in a way that it sets up itself, and that the meter would not know of. */
function hasOwnNetwork(text: string, env: Env): boolean {
  if (!/_proxy|cacert|_CA_|SSL_CERT/i.test(text)) return false;
  const proxies = [...text.matchAll(/\b((?:https?|all)_proxy)\b["'\] ]*= ?["']?[\w$]+(?![\w=])/gi)];
  const namesAuthority = /--cacert\b|\b(?:(?:CURL|REQUESTS)_CA_BUNDLE|SSL_CERT_FILE|NODE_EXTRA_CA_CERTS)=/.test(text);
  return proxies.some(([, name = '']) => !env[name]) || (namesAuthority && !env.SSL_CERT_FILE);
}

/** The variables that lead the SDKs to the meter. One is left alone where setting it could change what the job does. */
export function routeSdks({ env, folders, script = '', via }: CliLaunch): Env {
  const files = envFilesIn(folders);
  if (hasOwnNetwork(`${script}\n${files}`, env)) return {};
  // A .env file and a script's fallback both yield to a variable that is set, so ours would take the calls elsewhere.
  const hasOwnDefault = (name: string, url: string): boolean =>
    setsIn(files, name) || !url.startsWith(addressIn(script, name) ?? url);

  const routed = SDKS.flatMap(({ variables, url, unless }): [string, string][] => {
    const given = variables.flatMap((name): [string, string][] => (env[name] ? [[name, env[name]]] : []));
    if (given.length > 0 || !url || variables.some((name) => hasOwnDefault(name, url))) return given;
    const isRuledOut = unless && (env[unless] || files.includes(unless) || script.includes('AzureOpenAI'));
    return isRuledOut ? [] : [[variables[0] ?? '', url]];
  });
  return Object.fromEntries(
    routed.flatMap(([name, url]) => (isHandedOn(script, name) || losesPath(script, name) ? [] : [[name, via(url)]])),
  );
}
