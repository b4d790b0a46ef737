// The providers' SDKs, and most tools that are built on them, take their address from the environment.
import fs from 'node:fs';
import type { Env } from '../../store/secrets.ts';
import { isLocalServer } from '../prices/model-ids.ts';
import type { Launch } from './agent.ts';
import { ancestry, settingsText } from './settings.ts';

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
  /api\.(?:anthropic|openai|deepseek|groq)\.com|api\.(?:x|mistral)\.ai|openrouter\.ai(?=\/api)|(?:generativelanguage|aiplatform)\.googleapis\.com|openai\.azure\.com|bedrock-runtime/g;

/** These may hand a variable on to where the meter's address means nothing. */
const ELSEWHERE = /\b(?:docker|podman|nerdctl|kubectl|ssh)\b/;

/** The providers that a script calls by name, and the SDKs that it uses and that `routed` does not lead to the meter. */
export function unroutedIn(script: string, routed: Env): string[] {
  const isLeftAlone = ({ imported, variables }: Sdk): boolean =>
    imported.test(script) && !variables.some((name) => routed[name]) && !setsLocalServer(script, variables);
  return [...new Set(script.match(PROVIDER_HOSTS)), ...SDKS.filter(isLeftAlone).map(({ name }) => name)];
}

/** The address that follows a variable's name in some text: what it is set to, or falls back on. */
const addressIn = (text: string, name: string): string | undefined =>
  new RegExp(String.raw`${name}\b.{0,12}?(https?://[\w.:-]+)`).exec(text)?.[1];

const setsLocalServer = (script: string, variables: readonly string[]): boolean =>
  variables.some((name) => [addressIn(script, name) ?? ''].some((url) => URL.canParse(url) && isLocalServer(url)));

function envFilesIn(folders: readonly string[]): string {
  const files = [...new Set(folders.flatMap(ancestry))].flatMap((folder) => [`${folder}/.env`, `${folder}/.env.local`]);
  const read = (file: string): string => {
    try {
      return settingsText(file).replace(/^\s*#.*/gm, '');
    } catch {
      // The job cannot read it either.
      return '';
    }
  };
  return files.filter(fs.existsSync).map(read).join('\n');
}

/** The variables that lead the SDKs to the meter. One is left alone where setting it could change what the job does. */
export function routeSdks({ env, folders, script = '', via }: Launch): Env {
  const files = envFilesIn(folders);
  // A proxy that the job sets for itself would be asked for the meter's address.
  const proxies = [...`${script}\n${files}`.matchAll(/\b((?:https?|all)_proxy)\b["'\]\s]*=/gi)];
  if (proxies.some(([, name = '']) => !env[name])) return {};
  const isHandedOn = (name: string): boolean =>
    ELSEWHERE.test(script) && (script.includes(name) || /\bcompose\b/.test(script));
  // A .env file and a script's fallback both yield to a variable that is set, so ours would take the calls elsewhere.
  const hasOwnDefault = (name: string, url: string): boolean =>
    new RegExp(String.raw`\b${name}\s*=`).test(files) || !url.startsWith(addressIn(script, name) ?? url);

  const routed = SDKS.flatMap(({ variables, url, unless }): [string, string][] => {
    const given = variables.flatMap((name): [string, string][] => (env[name] ? [[name, env[name]]] : []));
    if (given.length > 0 || !url || variables.some((name) => hasOwnDefault(name, url))) return given;
    const isRuledOut = unless && (env[unless] || files.includes(unless) || script.includes('AzureOpenAI'));
    return isRuledOut ? [] : [[variables[0] ?? '', url]];
  });
  return Object.fromEntries(routed.flatMap(([name, url]) => (isHandedOn(name) ? [] : [[name, via(url)]])));
}
