// The keys that a job would look for in its environment, going by its command and its scripts.
import fs from 'node:fs';
import path from 'node:path';
import type { AgentCli } from '../../adapters/agents/agent.ts';
import { claudeCode } from '../../adapters/agents/claude-code/agent.ts';
import { codex } from '../../adapters/agents/codex/agent.ts';
import type { Outline } from '../../adapters/agents/command.ts';
import { geminiCli } from '../../adapters/agents/gemini-cli/agent.ts';
import { openCode } from '../../adapters/agents/opencode/agent.ts';
import { ancestry, homeOf, settingsText } from '../../adapters/agents/settings.ts';
import { isBug } from '../../base/errors.ts';
import type { Env } from '../../base/secrets/env-file.ts';
import { SECRET_NAME } from '../../base/secrets/redact.ts';

/** Any one of `keys` will do. `envFiles` are those that it reads by itself, and `login` is how to do without a key. */
export type Need = { user: string; keys: string[]; envFiles?: string[]; login?: string };

/** A file that cannot be read from here is no use to the job either. */
export function scriptText(...files: string[]): string {
  const read = (file: string): string => {
    try {
      return settingsText(file).replace(/^\s*#.*/gm, '');
    } catch (error) {
      if (isBug(error)) throw error;
      return '';
    }
  };
  return files.map(read).join('\n');
}

const captured = (text: string, pattern: RegExp): string[] =>
  [...text.matchAll(pattern)].flatMap(([, word]) => word ?? []);

const within = (folders: readonly string[], ...names: string[]): string[] =>
  [...new Set(folders.flatMap(ancestry))].flatMap((folder) => names.map((name) => path.join(folder, name)));

const PROVIDER_KEYS: Record<string, string[]> = {
  anthropic: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
  openai: ['OPENAI_API_KEY', 'AZURE_OPENAI_API_KEY'],
  google: ['GEMINI_API_KEY', 'GOOGLE_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'],
  openrouter: ['OPENROUTER_API_KEY'],
};

const keysOf = (provider: string): string[] =>
  PROVIDER_KEYS[provider] ?? [`${provider.toUpperCase().replaceAll('-', '_')}_API_KEY`];

/** Undefined where the agent has a login or a key of its own. `env` is what the scheduler would give it. */
type AgentNeed = (outline: Outline, env: Env) => Omit<Need, 'user'> | undefined;

const claudeNeed: AgentNeed = ({ text, folders }, env) => {
  const folder = env.CLAUDE_CONFIG_DIR || path.join(homeOf(env), '.claude');
  const keys = [...keysOf('anthropic'), 'CLAUDE_CODE_OAUTH_TOKEN'];
  const settings = scriptText(
    path.join(folder, 'settings.json'),
    ...within(folders, '.claude/settings.json', '.claude/settings.local.json'),
  );
  if (new RegExp(`"(?:apiKeyHelper|${keys.join('|')})"\\s*:\\s*"[^"]`).test(settings + text)) return undefined;
  // With --bare it reads no login.
  if (/\s--bare\b/.test(text)) return { keys };
  // On macOS the login is in the keychain, and only the account is in a file.
  const account = scriptText(path.join(env.CLAUDE_CONFIG_DIR || homeOf(env), '.claude.json'));
  const hasLogin =
    /"accessToken"/.test(scriptText(path.join(folder, '.credentials.json'))) ||
    /"primaryApiKey"\s*:\s*"/.test(account) ||
    (process.platform === 'darwin' && /"oauthAccount"/.test(account));
  return hasLogin ? undefined : { keys, login: 'claude auth login' };
};

const codexNeed: AgentNeed = ({ text }, env) => {
  const folder = env.CODEX_HOME || path.join(homeOf(env), '.codex');
  const config = scriptText(path.join(folder, 'config.toml'));
  const envFiles = [path.join(folder, '.env')];
  const provider = captured(`${config}\n${text}`, /\bmodel_provider\s*=\s*["'\\]*([\w-]+)/g).at(-1) ?? 'openai';
  if (/\s--oss\b/.test(text)) return undefined;
  if (provider !== 'openai') {
    const [own = ''] = captured(
      config,
      new RegExp(String.raw`\[model_providers\.${provider}\]((?:(?!\n\s*\[)[^])*)`, 'g'),
    );
    const keys = captured(`${own}\n${text}`, /\benv_key\s*=\s*["'\\]*(\w+)/g);
    return { keys, envFiles };
  }
  const hasLogin =
    /"(?:tokens"\s*:\s*\{|OPENAI_API_KEY"\s*:\s*")/.test(scriptText(path.join(folder, 'auth.json'))) ||
    /cli_auth_credentials_store\s*=\s*["'](?:keyring|auto)/.test(config);
  const keys = ['CODEX_API_KEY', 'CODEX_ACCESS_TOKEN', 'OPENAI_API_KEY'];
  return hasLogin ? undefined : { keys, envFiles, login: 'codex login' };
};

const geminiNeed: AgentNeed = ({ folders }, env) => {
  const home = env.GEMINI_CLI_HOME || homeOf(env);
  const settings = scriptText(...[home, ...folders].map((folder) => path.join(folder, '.gemini/settings.json')));
  const chosen = captured(settings, /"selected(?:Auth)?Type"\s*:\s*"([\w-]+)"/g).at(-1);
  const isSignedIn = fs.existsSync(path.join(home, '.gemini/oauth_creds.json'));
  if (chosen ? chosen !== 'gemini-api-key' && chosen !== 'vertex-ai' : isSignedIn) return undefined;
  // It reads only the first that it finds.
  const places = [...ancestry(folders.at(-1) ?? home).reverse(), home];
  const envFile = places.flatMap((place) => [`${place}/.gemini/.env`, `${place}/.env`]).find(fs.existsSync);
  return { keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'], envFiles: envFile ? [envFile] : [] };
};

const openCodeNeed: AgentNeed = ({ text, folders }, env) => {
  const global = path.join(env.XDG_CONFIG_HOME || path.join(homeOf(env), '.config'), 'opencode');
  const config = scriptText(...within([global, ...folders], 'opencode.json', 'opencode.jsonc'));
  const logins = scriptText(
    path.join(env.XDG_DATA_HOME || path.join(homeOf(env), '.local/share'), 'opencode/auth.json'),
  );
  const provider = [
    ...captured(config, /"model"\s*:\s*"([\w-]+)\//g),
    ...captured(text, /\s["']?(?:-m|--model)["',=\s]+([\w-]+)\//g),
  ].at(-1);
  if (logins.includes(`"${provider ?? 'type'}"`) || /"apiKey"\s*:\s*"(?!\{env:)/.test(config)) return undefined;
  const named = captured(config, /"apiKey"\s*:\s*"\{env:(\w+)\}/g);
  const keys = [...named, ...(provider ? keysOf(provider) : Object.values(PROVIDER_KEYS).flat())];
  return { keys, envFiles: folders.map((folder) => `${folder}/.env`), login: 'opencode auth login' };
};

const AGENT_NEEDS = new Map<AgentCli, AgentNeed>([
  [claudeCode, claudeNeed],
  [codex, codexNeed],
  [geminiCli, geminiNeed],
  [openCode, openCodeNeed],
]);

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

export function keysNeededBy(outline: Outline, env: Env): Need[] {
  const { text, agents } = outline;
  // The agent's SDK starts Claude Code.
  const started = /claude[-_](?:agent|code)[-_]sdk/.test(text) ? new Set([...agents, claudeCode]) : agents;
  const read = [...new Set(captured(text, READS))].filter((name) => SECRET_NAME.test(name));
  // A client that is handed a key needs that one, which is among those that are read.
  const isHandedKey = /\bapi_?key\s*[=:]/.test(text.replaceAll('apiKey', 'api_key'));
  return [
    ...[...started].flatMap((agent) => {
      const need = AGENT_NEEDS.get(agent)?.(outline, env);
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
