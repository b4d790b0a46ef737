import type { KeyNeed } from '../../adapters/agents/agent.ts';
import { AGENTS } from '../../adapters/agents/agents.ts';
import type { Outline } from '../../adapters/agents/command.ts';
import { captured, keysOf, within } from '../../adapters/agents/settings.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { SECRET_NAME } from '../../base/secrets/redact.ts';

/** The libraries that take a provider's key from the environment when they are given none: its own, and those on top. */
const LIBRARIES: [string, string, RegExp][] = [
  [
    'anthropic',
    "Anthropic's SDK",
    /(?:import|from) (?:langchain_)?anthropic\b|@anthropic-ai\/sdk|@(?:ai-sdk|langchain)\/anthropic/,
  ],
  [
    'openai',
    "OpenAI's SDK",
    /(?:import|from) (?:langchain_)?openai\b|(?:from |require\(|import\()['"]openai['"]|@(?:ai-sdk|langchain)\/openai\b|@openai\/agents/,
  ],
  ['google', "Google's SDK", /google[./_-]gen(?:erative-?)?ai|google import genai|@ai-sdk\/google\b/],
  ['openrouter', "OpenRouter's SDK", /@openrouter\/|(?:import|from) openrouter\b/],
];

/** In a shell, Python, JavaScript or Ruby. */
const READS = /(?:\$\{?|\benv(?:iron)?(?:\.get\(|\.fetch\(|\.|\[|\{)\s*["']?|\bgetenv\(\s*["'])([A-Z_][A-Z\d_]*)\b/gi;

export async function keysNeededBy(outline: Outline, env: Env): Promise<(KeyNeed & { user: string })[]> {
  const { text, agents } = outline;
  const started = [...new Set([...agents, ...AGENTS.filter(({ startedBy }) => startedBy?.test(text))])];
  const setups = await Promise.all(started.map(({ setup }) => setup()));
  const read = [...new Set(captured(text, READS))].filter((name) => SECRET_NAME.test(name));
  // A client that is handed a key needs that one, which is among those that are read.
  const isHandedKey = /\bapi_?key\s*[=:]/.test(text.replaceAll('apiKey', 'api_key'));
  return [
    ...started.flatMap((agent, i) => {
      const need = setups[i]?.keyNeed(outline, env);
      return need ? { user: agent.name, ...need } : [];
    }),
    ...LIBRARIES.flatMap(([provider, user, imported]) =>
      imported.test(text) && !isHandedKey ? { user, keys: keysOf(provider) } : [],
    ),
    ...captured(/\blitellm\b/.test(text) ? text : '', /["'](\w+)\/[\w.:/-]+["']/g).map((provider) => ({
      user: 'LiteLLM',
      keys: keysOf(provider === 'gemini' ? 'google' : provider),
    })),
    ...read.map((name) => ({ user: 'its command', keys: [name] })),
  ];
}

/** Where a script that loads "the .env file" may find one. */
export const envFilesNear = (folders: readonly string[]): string[] => within(folders, '.env', '.env.local', '.envrc');
