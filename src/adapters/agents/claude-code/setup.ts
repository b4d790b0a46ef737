// Claude Code obeys ANTHROPIC_BASE_URL as an SDK does, with a key or a login. Its settings come before that variable.
import path from 'node:path';
import { homeOf } from '../../../base/files.ts';
import type { Env } from '../../../base/secrets/env-file.ts';
import { type Fields, fields, scalarText } from '../../../base/text.ts';
import type { AgentSetup, CliLaunch, JobText, KeyNeed, Routing } from '../agent.ts';
import { ANTHROPIC } from '../sdks.ts';
import { keysOf, optionValues, parseSettings, readSettings, scriptText, within } from '../settings.ts';

const MANAGED = ['/etc/claude-code', '/Library/Application Support/ClaudeCode'];
const OTHER_PROVIDERS = /^CLAUDE_CODE_USE_(?:BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_\w+)$/;

/** On by default at Anthropic's own address, and off at any other. */
const RESTORED = { ENABLE_TOOL_SEARCH: 'true', CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING: '1' };

/** What each of its settings files puts in its environment, by the file's name. */
function settingsEnv({ env, folders, args }: CliLaunch): [string, Fields][] {
  const given = optionValues(args, '--settings').map(({ value }) => value);
  const files = [
    path.join(env.CLAUDE_CONFIG_DIR || path.join(homeOf(env), '.claude'), 'settings.json'),
    ...folders.flatMap((folder) => ['settings.json', 'settings.local.json'].map((name) => `${folder}/.claude/${name}`)),
    ...given.flatMap((value) => (value.startsWith('{') ? [] : path.resolve(folders[0] ?? '', value))),
    ...MANAGED.map((folder) => `${folder}/managed-settings.json`),
  ];
  const inline = given.filter((value) => value.startsWith('{'));
  return [
    ...files.map((file): [string, Fields] => [file, fields(readSettings(file).env)]),
    ...inline.map((text): [string, Fields] => ['--settings', fields(parseSettings(text, '--settings').env)]),
  ];
}

function route(launch: CliLaunch): Routing {
  const layers = settingsEnv(launch);
  const env: Fields = Object.assign({}, launch.env, ...layers.map(([, variables]) => variables));
  const isOn = (name: string): boolean => /^(?:1|true|yes|on)$/i.test(String(env[name]));
  const cloud = Object.keys(env).find((name) => OTHER_PROVIDERS.test(name) && isOn(name));
  if (cloud) return { bypass: `${cloud} is set` };
  const [file] = layers.findLast(([, variables]) => variables.ANTHROPIC_BASE_URL) ?? [];
  if (file) return { bypass: `${file} sets ANTHROPIC_BASE_URL` };
  const own = scalarText(env.ANTHROPIC_BASE_URL);
  if (env.CLAUDE_CODE_CLIENT_CERT)
    return { env: { ANTHROPIC_BASE_URL: own }, bypass: 'it uses a client certificate, which the meter does not have' };
  const isAnthropic = !own || /^https:\/\/api\.anthropic\.com\/?$/.test(own);
  const restored = Object.entries(RESTORED).filter(([name]) => isAnthropic && !(name in env));
  // It reads no .env file, so once it is known to be starting, nothing speaks against the variable.
  return {
    env: { ...Object.fromEntries(restored), ...(launch.args && { ANTHROPIC_BASE_URL: launch.via(own || ANTHROPIC) }) },
  };
}

function keyNeed({ text, folders }: JobText, env: Env): KeyNeed | undefined {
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
}

export const claudeSetup: AgentSetup = { route, keyNeed };
