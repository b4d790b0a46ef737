// The workspace's Ed25519 key. A public key is written as its 32 bytes in hex.
import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign, verify } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { fault } from '../../base/errors.ts';
import { readBytes, replaceFile } from '../../base/files.ts';
import { type Home, statePath } from '../../config/workspace.ts';

export const privateKeyFile = (workspace: Home): string => statePath(workspace, 'keys', 'private.pem');
export const publicKeyFile = (workspace: Home): string => statePath(workspace, 'keys', 'public.txt');

export type SigningKey = { publicKey: string; sign(text: string): string };

export const hexOf = (key: KeyObject): string =>
  Buffer.from(key.export({ format: 'jwk' }).x ?? '', 'base64url').toString('hex');

const signingKey = (key: KeyObject): SigningKey => ({
  publicKey: hexOf(createPublicKey(key)),
  sign: (text) => sign(null, Buffer.from(text), key).toString('hex'),
});

export function readSigningKey(workspace: Home): SigningKey | undefined {
  const file = privateKeyFile(workspace);
  const pem = readBytes(file);
  if (!pem) return undefined;
  try {
    const key = createPrivateKey(pem);
    if (key.asymmetricKeyType === 'ed25519') return signingKey(key);
  } catch {
    // OpenSSL's own words for it would help nobody.
  }
  throw fault(`${file} is not an Ed25519 private key. Put yours back, or move it away and the next seal makes one.`);
}

/** Undefined also when the key is damaged, or is another user's to read: neither is a reason to stop a check. */
export function ownPublicKey(home: string): string | undefined {
  try {
    return readSigningKey({ home })?.publicKey;
  } catch {
    return undefined;
  }
}

/** In a dry run the key is never saved. */
export function makeKey(workspace: Home & { dryRun: boolean }): SigningKey {
  // Made as text: on Node 20, exporting a key object that has just been generated can deadlock.
  const { privateKey } = generateKeyPairSync('ed25519', {
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
    publicKeyEncoding: { type: 'spki', format: 'pem' },
  });
  if (!workspace.dryRun) {
    fs.mkdirSync(path.dirname(privateKeyFile(workspace)), { recursive: true, mode: 0o700 });
    replaceFile(privateKeyFile(workspace), privateKey, { mode: 0o600 });
  }
  return signingKey(createPrivateKey(privateKey));
}

/** Keeps the file that the operator hands out in step with the key, which they may have put back by hand. */
export function publishKey(workspace: Home, { publicKey }: SigningKey): void {
  const [file, text] = [publicKeyFile(workspace), `${publicKey}\n`];
  if (readBytes(file)?.toString() !== text) replaceFile(file, text);
}

export function isSignedBy(publicKey: string, text: string, signature: string): boolean {
  const x = Buffer.from(publicKey, 'hex').toString('base64url');
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
  return verify(null, Buffer.from(text), key, Buffer.from(signature, 'hex'));
}

export const foreignSigner = (workspace: Home, { number, signer }: { number: number; signer: string }): string =>
  `checkpoint ${number} was signed by ${signer}, which is not the key in ${privateKeyFile(workspace)}`;
