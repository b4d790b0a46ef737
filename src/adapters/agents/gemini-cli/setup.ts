// Gemini CLI obeys GOOGLE_GEMINI_BASE_URL, but exits 41 when that is set and its settings select no way to sign in.
import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'dotenv';
import { ancestry, homeOf } from '../../../base/files.ts';
import type { Env } from '../../../base/secrets/env-file.ts';
import { fields } from '../../../base/text.ts';
import { type AgentSetup, type CliLaunch, type JobText, type KeyNeed, type Routing, settingsText } from '../agent.ts';
import { captured, link, mergeSettings, overlay, readSettings, scriptText } from '../settings.ts';

const GOOGLE = 'https://generativelanguage.googleapis.com';
const BY_KEY = 'gemini-api-key';

/** It reads only the first that it finds. */
function envFileOf(folders: readonly string[], home: string): string | undefined {
  const places = [...folders.flatMap((folder) => ancestry(folder).reverse()), home];
  return places.flatMap((place) => [`${place}/.gemini/.env`, `${place}/.env`]).find(fs.existsSync);
}

function impliedAuth(env: Env): string | undefined {
  if (env.GOOGLE_GENAI_USE_GCA === 'true') return 'oauth-personal';
  if (env.GOOGLE_GENAI_USE_VERTEXAI === 'true') return 'vertex-ai';
  const hasAdc = env.CLOUD_SHELL === 'true' || env.GEMINI_CLI_USE_COMPUTE_ADC === 'true';
  return hasAdc && !env.GEMINI_API_KEY ? 'compute-default-credentials' : undefined;
}

function route({ env: given, folders, args, script = '', via, scratch }: CliLaunch): Routing {
  const home = given.GEMINI_CLI_HOME || homeOf(given);
  const own = readSettings(path.join(home, '.gemini/settings.json'));
  const system = given.GEMINI_CLI_SYSTEM_SETTINGS_PATH || '/etc/gemini-cli/settings.json';
  const others = [...folders.map((each) => `${each}/.gemini/settings.json`), system];
  const settings = mergeSettings(own, ...others.map(readSettings));
  const envFile = envFileOf(folders, home);
  const env = { ...(envFile ? parse(settingsText(envFile)) : {}), ...given };
  const asItWas = (bypass: string): Routing => ({
    env: { GOOGLE_GEMINI_BASE_URL: given.GOOGLE_GEMINI_BASE_URL },
    bypass,
  });

  const sandbox = env.GEMINI_SANDBOX ?? fields(settings.tools).sandbox;
  const asksForSandbox =
    /\bgemini\b.* (?:-s|--sandbox)\b/.test(script) || args?.some((word) => /^(?:-s|--sandbox)$/.test(word));
  if (asksForSandbox || (sandbox && !/^(?:0|false)$/.test(String(sandbox))))
    return asItWas('its sandbox cannot reach the meter');
  if (env.GOOGLE_GEMINI_BASE_URL !== given.GOOGLE_GEMINI_BASE_URL)
    return asItWas('a .env file sets GOOGLE_GEMINI_BASE_URL');

  const selected = fields(fields(settings.security).auth).selectedType;
  const auth = selected || impliedAuth(env);
  const routed = { GOOGLE_GEMINI_BASE_URL: via(given.GOOGLE_GEMINI_BASE_URL || GOOGLE) };
  if (auth && auth !== BY_KEY) {
    const billing = auth === 'oauth-personal' ? 'subscription' : undefined;
    // The CLI then ignores the variable, and an SDK beside it does not.
    return { env: selected ? routed : {}, bypass: `it signs in by ${auth}`, billing };
  }
  // A project's own settings are skipped unless the folder is trusted, so only the user's are relied on.
  if (fields(fields(own.security).auth).selectedType) return { env: routed };
  if (/\.gemini\b|GEMINI_CLI_HOME|GOOGLE_GENAI_USE_/.test(script)) return {};
  const withKey = mergeSettings(own, { security: { auth: { selectedType: BY_KEY } } });
  overlay(path.join(home, '.gemini'), path.join(scratch, '.gemini'), 'settings.json', JSON.stringify(withKey));
  for (const name of ['.agents', '.env']) link(path.join(home, name), path.join(scratch, name));
  return { env: { ...routed, GEMINI_CLI_HOME: scratch } };
}

function keyNeed({ folders }: JobText, env: Env): KeyNeed | undefined {
  const home = env.GEMINI_CLI_HOME || homeOf(env);
  const settings = scriptText(...[home, ...folders].map((folder) => path.join(folder, '.gemini/settings.json')));
  const chosen = captured(settings, /"selected(?:Auth)?Type"\s*:\s*"([\w-]+)"/g).at(-1);
  const isSignedIn = fs.existsSync(path.join(home, '.gemini/oauth_creds.json'));
  if (chosen ? chosen !== 'gemini-api-key' && chosen !== 'vertex-ai' : isSignedIn) return undefined;
  const envFile = envFileOf([folders.at(-1) ?? home], home);
  return { keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'], envFiles: envFile ? [envFile] : [] };
}

export const geminiSetup: AgentSetup = { route, keyNeed };
