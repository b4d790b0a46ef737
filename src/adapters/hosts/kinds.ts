// Every kind of host. This is cheap to import, where `hosts.ts` loads the code that calls them.
import type { Config } from '../../config/schema.ts';
import type { HostKind } from './host.ts';
import { openClaw } from './openclaw/kind.ts';

const HOST_KINDS: readonly HostKind[] = [openClaw];

/** For a message that is about no one job. */
export const ANY_HOST = HOST_KINDS.map(({ label }) => label).join(' or ');

export const hostKind = (host: string | undefined): HostKind | undefined =>
  HOST_KINDS.find(({ name }) => name === host);

export const hostLabel = (host: string | undefined): string => hostKind(host)?.label ?? host ?? ANY_HOST;

/** Where a job is defined, given its host if it has one. */
export const definedIn = (host: string | undefined): string => (host ? hostLabel(host) : 'the config');

export const configuredKind = ({ hosts }: Config): HostKind | undefined => HOST_KINDS.find(({ name }) => hosts?.[name]);
