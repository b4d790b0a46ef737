// Codex takes its address from its config alone: -c overrides that, and CODEX_HOME says where it is.
import path from 'node:path';
import { parse, stringify } from 'smol-toml';
import { tryTo } from '../../../base/errors.ts';
import { homeOf } from '../../../base/files.ts';
import type { Env } from '../../../base/secrets/env-file.ts';
import { type Fields, fields, scalarText } from '../../../base/text.ts';
import { type AgentSetup, type CliLaunch, type JobText, type KeyNeed, type Routing, settingsText } from '../agent.ts';
import { captured, mergeSettings, optionValues, overlay, readSettings, scriptText } from '../settings.ts';

const OPENAI = 'https://api.openai.com/v1';

const readToml = (file: string): Fields => parse(settingsText(file), { integersAsBigInt: true });

/** As Codex reads `-c key=value`: a value that is not TOML is a string. */
function readOverride(setting: string): Fields {
  const [, key = '', value = ''] = /^([^=]*)=(.*)$/s.exec(setting) ?? [];
  return tryTo(() => parse(`${key} = ${value}`)) ?? parse(`${key} = ${JSON.stringify(value.trim())}`);
}

/** A ChatGPT login has an address of its own, and is left alone. So is a login in the keyring, which may be one. */
function loginOf({ env, script = '' }: CliLaunch, home: string, config: Fields): Routing | undefined {
  if (env.CODEX_API_KEY) return undefined;
  const { auth_mode: mode, tokens } = readSettings(path.join(home, 'auth.json'));
  if (env.CODEX_ACCESS_TOKEN || (mode ? mode !== 'apikey' : tokens))
    return {
      bypass: 'it is signed in with ChatGPT',
      billing: script.includes('CODEX_API_KEY') ? undefined : 'subscription',
    };
  return (config.cli_auth_credentials_store ?? 'file') === 'file'
    ? undefined
    : { bypass: 'its login is in the keyring' };
}

function route(launch: CliLaunch): Routing {
  const { env, args, folders, script = '', via, scratch } = launch;
  const home = path.resolve(folders[0] ?? '', env.CODEX_HOME || path.join(homeOf(env), '.codex'));
  const own = args?.includes('--ignore-user-config') ? {} : readToml(path.join(home, 'config.toml'));
  const overrides = optionValues(args, '-c', '--config');
  const config = mergeSettings(
    readToml('/etc/codex/config.toml'),
    own,
    ...optionValues(args, '-p', '--profile').map(({ value }) => readToml(path.join(home, `${value}.config.toml`))),
    ...overrides.map(({ value }) => readOverride(value)),
  );
  const model = optionValues(args, '-m', '--model').at(-1)?.value ?? scalarText(config.model);
  const id = scalarText(config.model_provider) ?? 'openai';
  const provider = fields(fields(config.model_providers)[id]);
  if (args?.includes('--oss') || ['ollama', 'lmstudio'].includes(id))
    return { bypass: 'its model is local', billing: 'none' };
  const login = (id === 'openai' || provider.requires_openai_auth) && loginOf(launch, home, config);
  if (login) return { ...login, model };

  const url = id === 'openai' ? (scalarText(config.openai_base_url) ?? OPENAI) : scalarText(provider.base_url);
  // It knows Azure by its address, and treats it differently.
  if (!url || /azure/.test(url) || !/^[\w-]+$/.test(id)) return { model, bypass: `its provider is ${id}` };
  const setting = `${id === 'openai' ? 'openai_base_url' : `model_providers.${id}.base_url`}=${JSON.stringify(via(url))}`;
  // Beside the job's own -c, since those after a subcommand replace those before it.
  if (args) return { model, args: args.toSpliced((overrides.at(-1)?.at ?? -1) + 1, 0, '-c', setting) };
  // A script that sees to Codex's folder itself would not be heard through a copy of the config.
  if (/\.codex\b|CODEX_HOME/.test(script)) return { model };
  overlay(home, scratch, 'config.toml', stringify(mergeSettings(own, parse(setting)), { numbersAsFloat: true }));
  return { model, env: { CODEX_HOME: scratch } };
}

function keyNeed({ text }: JobText, env: Env): KeyNeed | undefined {
  const folder = env.CODEX_HOME || path.join(homeOf(env), '.codex');
  const config = scriptText(path.join(folder, 'config.toml'));
  const envFiles = [path.join(folder, '.env')];
  const provider = captured(`${config}\n${text}`, /\bmodel_provider\s*=\s*["'\\]*([\w-]+)/g).at(-1) ?? 'openai';
  if (/\s--oss\b/.test(text)) return undefined;
  if (provider !== 'openai') {
    const table = new RegExp(String.raw`\[model_providers\.${provider}\]((?:(?!\n\s*\[)[^])*)`, 'g');
    const [own = ''] = captured(config, table);
    const keys = captured(`${own}\n${text}`, /\benv_key\s*=\s*["'\\]*(\w+)/g);
    return { keys, envFiles };
  }
  const hasLogin =
    /"(?:tokens"\s*:\s*\{|OPENAI_API_KEY"\s*:\s*")/.test(scriptText(path.join(folder, 'auth.json'))) ||
    /cli_auth_credentials_store\s*=\s*["'](?:keyring|auto)/.test(config);
  const keys = ['CODEX_API_KEY', 'CODEX_ACCESS_TOKEN', 'OPENAI_API_KEY'];
  return hasLogin ? undefined : { keys, envFiles, login: 'codex login' };
}

export const codexSetup: AgentSetup = { route, keyNeed };
