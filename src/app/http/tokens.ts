// Tokens for programs, which outlast a restart. Only their hashes are kept, so the workspace holds none for a job to read.
import { randomBytes, timingSafeEqual } from 'node:crypto';
import * as z from 'zod/mini';
import { iso } from '../../base/clock.ts';
import { fault, refusal, usageError } from '../../base/errors.ts';
import { readText, replaceFile } from '../../base/files.ts';
import { isJobName, JOB_NAME_RULE } from '../../base/job-name.ts';
import { didYouMean } from '../../base/suggest.ts';
import { oneLine, sha256, tryJson } from '../../base/text.ts';
import { type Home, statePath } from '../../config/workspace.ts';
import { requireOperator } from '../../core/actions/require-operator.ts';
import type { Store } from '../../core/workspace/store.ts';
import { requireAgent } from '../../features/agent-loops/find.ts';
import type { Grant } from '../../kit/api/route.ts';

const MOST_TOKENS = 100;

const keptTokens = z.array(
  z.object({
    name: z.string(),
    scope: z.enum(['all', 'read', 'events']),
    loop: z.optional(z.string()),
    createdAt: z.string(),
    sha256: z.string().check(z.regex(/^[\da-f]{64}$/)),
  }),
);

type Kept = z.output<typeof keptTokens>[number];

type NamedToken = Omit<Kept, 'sha256'>;

/** Not a `.json`, which backups take: a restore would bring a revoked token back. */
const tokenFile = (workspace: Home): string => statePath(workspace, 'api.tokens');

export const newSecret = (): string => `lk_${randomBytes(32).toString('base64url')}`;

/** Hashing first gives both sides one length, so the time taken says nothing of the secret. */
export const hashesTo = (given: string, hash: string): boolean =>
  timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(hash));

function readTokens(workspace: Home): Kept[] {
  const { data } = keptTokens.safeParse(tryJson(readText(tokenFile(workspace)) ?? '[]'));
  if (!data) throw fault(`${tokenFile(workspace)} is damaged. Delete it, and add each token again.`);
  return data;
}

function saveTokens(store: Store, tokens: readonly Kept[]): void {
  if (!store.dryRun) replaceFile(tokenFile(store), `${JSON.stringify(tokens, null, 2)}\n`, { mode: 0o600 });
}

const withoutHash = ({ sha256: _hash, ...token }: Kept): NamedToken => token;

export const listTokens = (workspace: Home): NamedToken[] => readTokens(workspace).map(withoutHash);

/** The file is read for each request, so a token works, and stops working, without a restart. */
export const grantOf = (workspace: Home, given: string): Grant | undefined =>
  readTokens(workspace).find((kept) => hashesTo(given, kept.sha256));

/** This is the only time that the token itself is known. A dry run makes none. */
export function addToken(store: Store, name: string, grant: Grant): NamedToken & { token: string | null } {
  requireOperator(store);
  if (!isJobName(name)) throw usageError(`"${oneLine(name, 80)}" cannot name a token. Use ${JOB_NAME_RULE}.`);
  if (grant.scope === 'events' && grant.loop !== undefined) requireAgent(store, grant.loop);
  return store.transact(() => {
    const tokens = readTokens(store);
    if (tokens.some((kept) => kept.name === name))
      throw refusal(`There is a token called ${name} already. "loopkeeper tokens revoke ${name}" ends it.`);
    if (tokens.length >= MOST_TOKENS) throw refusal(`There are ${MOST_TOKENS} tokens already. Revoke one first.`);
    const [token, named] = [newSecret(), { name, ...grant, createdAt: iso(store.now()) }];
    saveTokens(store, [...tokens, { ...named, sha256: sha256(token) }]);
    return { ...named, token: store.dryRun ? null : token };
  });
}

export function revokeToken(store: Store, name: string): NamedToken {
  requireOperator(store);
  return store.transact(() => {
    const tokens = readTokens(store);
    const revoked = tokens.find((kept) => kept.name === name);
    if (!revoked) {
      const names = tokens.map((kept) => kept.name);
      throw usageError(`There is no token called "${oneLine(name, 80)}".${didYouMean(name, names)}`);
    }
    saveTokens(store, tokens.toSpliced(tokens.indexOf(revoked), 1));
    return withoutHash(revoked);
  });
}
