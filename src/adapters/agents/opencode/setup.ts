// OpenCode obeys the SDKs' variables for Anthropic and OpenAI. Any other address is in its config, over which
// OPENCODE_CONFIG_CONTENT is laid.
import path from 'node:path';
import { ancestry, homeOf } from '../../../base/files.ts';
import type { Env } from '../../../base/secrets/env-file.ts';
import { type Fields, fields, scalarText } from '../../../base/text.ts';
import type { AgentSetup, CliLaunch, JobText, KeyNeed, Routing } from '../agent.ts';
import {
  captured,
  keysOf,
  mergeSettings,
  optionValues,
  PROVIDER_KEYS,
  parseSettings,
  readSettings,
  scriptText,
  within,
} from '../settings.ts';

const BY_VARIABLE = ['anthropic', 'openai'];

const BY_CONFIG: Record<string, { url: string; keys: string[] }> = {
  google: {
    url: 'https://generativelanguage.googleapis.com/v1beta',
    keys: ['GOOGLE_GENERATIVE_AI_API_KEY', 'GEMINI_API_KEY', 'GOOGLE_API_KEY'],
  },
  openrouter: { url: 'https://openrouter.ai/api/v1', keys: ['OPENROUTER_API_KEY'] },
};

/** These sign their requests, or use paths that the meter does not read. */
const CLOUDS = /bedrock|vertex|azure/;

const configFolder = (env: Env): string => path.join(env.XDG_CONFIG_HOME || `${homeOf(env)}/.config`, 'opencode');

const loginsFile = (env: Env): string =>
  path.join(env.XDG_DATA_HOME || `${homeOf(env)}/.local/share`, 'opencode/auth.json');

function configFiles({ env, folders }: CliLaunch): string[] {
  const global = configFolder(env);
  const inFolder = (folder: string): string[] => [`${folder}/opencode.json`, `${folder}/opencode.jsonc`];
  const projects = folders.flatMap(ancestry);
  return [
    ...[`${global}/config.json`, ...inFolder(global), env.OPENCODE_CONFIG ?? []].flat(),
    ...projects.flatMap(inFolder),
    ...[...projects, homeOf(env)].flatMap((folder) => inFolder(`${folder}/.opencode`)),
    ...(env.OPENCODE_CONFIG_DIR ? inFolder(env.OPENCODE_CONFIG_DIR) : []),
  ];
}

function route(launch: CliLaunch): Routing {
  const { env, args, via } = launch;
  const inline = parseSettings(env.OPENCODE_CONFIG_CONTENT ?? '', 'OPENCODE_CONFIG_CONTENT');
  const config = mergeSettings(...configFiles(launch).map(readSettings), inline);
  const logins = readSettings(loginsFile(env));
  const declared = fields(config.provider);
  const isLogin = (id: string): boolean => fields(logins[id]).type === 'oauth';

  function addressOf(id: string): string | undefined {
    const { options, npm } = fields(declared[id]);
    const given = scalarText(fields(options).baseURL)?.replace(/\{env:(\w+)\}/g, (_, name) => env[name] ?? '');
    // To name a provider that has no key would make OpenCode offer its models.
    const isInUse = id in declared || id in logins || BY_CONFIG[id]?.keys.some((key) => env[key]);
    const url = given ?? (isInUse ? BY_CONFIG[id]?.url : undefined);
    return url && /^https?:\/\/[^{$]+$/.test(url) && !CLOUDS.test(`${id} ${npm}`) && !isLogin(id) ? url : undefined;
  }

  const provider: Fields = {};
  for (const id of Object.keys({ ...BY_CONFIG, ...declared })) {
    const url = addressOf(id);
    if (url) provider[id] = { options: { baseURL: via(url) } };
  }
  const model = optionValues(args, '-m', '--model').at(-1)?.value ?? scalarText(config.model);
  const [id = ''] = model?.split('/') ?? [];
  const isSeen = !id || id in provider || (BY_VARIABLE.includes(id) && !isLogin(id));
  const content = Object.keys(provider).length > 0 && JSON.stringify(mergeSettings(inline, { provider }));
  return {
    env: content ? { OPENCODE_CONFIG_CONTENT: content } : {},
    model,
    ...(isSeen ? {} : { bypass: `its provider is ${id}`, billing: isLogin(id) ? 'subscription' : undefined }),
  };
}

function keyNeed({ text, folders }: JobText, env: Env): KeyNeed | undefined {
  const global = configFolder(env);
  const config = scriptText(...within([global, ...folders], 'opencode.json', 'opencode.jsonc'));
  const logins = scriptText(loginsFile(env));
  const provider = [
    ...captured(config, /"model"\s*:\s*"([\w-]+)\//g),
    ...captured(text, /\s["']?(?:-m|--model)["',=\s]+([\w-]+)\//g),
  ].at(-1);
  if (logins.includes(`"${provider ?? 'type'}"`) || /"apiKey"\s*:\s*"(?!\{env:)/.test(config)) return undefined;
  const named = captured(config, /"apiKey"\s*:\s*"\{env:(\w+)\}/g);
  const keys = [...named, ...(provider ? keysOf(provider) : Object.values(PROVIDER_KEYS).flat())];
  return { keys, envFiles: folders.map((folder) => `${folder}/.env`), login: 'opencode auth login' };
}

export const openCodeSetup: AgentSetup = { route, keyNeed };
