import { messageOf, usageError } from '../../base/errors.ts';
import { readSecrets } from '../../base/secrets/env-file.ts';
import { MODEL } from '../../config/keys/services.ts';
import { secretsPath, type Workspace } from '../../config/workspace.ts';
import { resolveUrl } from '../endpoint.ts';
import { anthropicBackend } from './anthropic.ts';
import { claudeCodeBackend } from './claude-code/backend.ts';
import type { Backend } from './model.ts';

export function configuredBackend(workspace: Workspace): Backend {
  const { backend = MODEL.defaults.backend, baseUrl, command = MODEL.defaults.command } = workspace.config.model ?? {};

  const secrets = readSecrets(secretsPath(workspace), ['ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN']);
  const secret = (variable: string): string | undefined => secrets[variable] || workspace.env[variable] || undefined;
  const address = baseUrl && addressOf(workspace, baseUrl);

  if (backend === 'anthropic') {
    // A local server needs no key, but the SDK would go looking for one.
    const key = secret('ANTHROPIC_API_KEY') ?? (address && 'none');
    if (!key) throw usageError(`The model needs ANTHROPIC_API_KEY. Put it in ${secretsPath(workspace)}.`);
    return anthropicBackend(key, address || MODEL.defaults.baseUrl);
  }

  // A key would silently move Claude Code from the subscription to paid use, so it gets one only when that is meant.
  const usesKey = workspace.config.model?.billing === 'api' || address !== undefined;
  const env = {
    ...workspace.env,
    ANTHROPIC_API_KEY: usesKey ? secret('ANTHROPIC_API_KEY') : undefined,
    ANTHROPIC_AUTH_TOKEN: usesKey ? workspace.env.ANTHROPIC_AUTH_TOKEN : undefined,
    ANTHROPIC_BASE_URL: address ?? workspace.env.ANTHROPIC_BASE_URL,
    CLAUDE_CODE_OAUTH_TOKEN: secret('CLAUDE_CODE_OAUTH_TOKEN'),
  };
  return claudeCodeBackend(command, env, workspace.home);
}

function addressOf(workspace: Workspace, baseUrl: string): string {
  try {
    // Local servers give their address with the /v1 that both clients add.
    return resolveUrl(workspace, baseUrl).href.replace(/(\/v1)?\/?$/, '');
  } catch (error) {
    throw usageError(`model.baseUrl: ${messageOf(error)}.`);
  }
}
