// An agent's own settings, which are only ever read.
import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'jsonc-parser';
import { codeOf, isBug } from '../../base/errors.ts';
import { ancestry, ifPresent, replaceFile } from '../../base/files.ts';
import { type Fields, fields, isRecord } from '../../base/text.ts';
import { settingsText } from './agent.ts';

/** JSON, with comments or without. Text that is not is an error, since we could not tell what the agent makes of it. */
export function parseSettings(text: string, name: string): Fields {
  const errors: Parameters<typeof parse>[1] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors.length > 0) throw new Error(`${name} is not JSON`);
  return fields(value);
}

export const readSettings = (file: string): Fields => parseSettings(settingsText(file), file);

/** Later layers win, key by key. */
export function mergeSettings(...layers: Fields[]): Fields {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer))) {
    const before = merged.get(key);
    const areTables = isRecord(before) && isRecord(value) && !(value instanceof Date);
    merged.set(key, areTables ? mergeSettings(before, value) : value);
  }
  return Object.fromEntries(merged);
}

/** Each value of an option, with the place of the word that holds it. */
export function optionValues(args: readonly string[] = [], ...names: string[]): { value: string; at: number }[] {
  const words = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  return words.flatMap((word, at) => {
    if (names.includes(word)) return { value: words[at + 1] ?? '', at: at + 1 };
    const name = names.find((each) => word.startsWith(each.length === 2 ? each : `${each}=`));
    return name ? { value: word.slice(name.length).replace(/^=/, ''), at } : [];
  });
}

export function link(target: string, file: string): void {
  const present = fs.lstatSync(file, { throwIfNoEntry: false });
  // A folder here is one that the agent made before there was a real one, and it holds that agent's sessions.
  if (!fs.existsSync(target) || present?.isDirectory()) return;
  if (present?.isSymbolicLink() && fs.readlinkSync(file) === target) return;
  try {
    fs.rmSync(file, { force: true });
    fs.symlinkSync(target, file);
  } catch (error) {
    // Another agent of the same job has just done this.
    if (codeOf(error) !== 'EEXIST') throw error;
  }
}

/** Makes `folder` stand in for `real`: a link to each of its entries, but for one file that has our text. */
export function overlay(real: string, folder: string, name: string, text: string): void {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const entry of ifPresent(() => fs.readdirSync(real)) ?? [])
    if (entry !== name) link(path.join(real, entry), path.join(folder, entry));
  replaceFile(path.join(folder, name), text, { mode: 0o600 });
}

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

export const captured = (text: string, pattern: RegExp): string[] =>
  [...text.matchAll(pattern)].flatMap(([, word]) => word ?? []);

export const within = (folders: readonly string[], ...names: string[]): string[] =>
  [...new Set(folders.flatMap(ancestry))].flatMap((folder) => names.map((name) => path.join(folder, name)));

export const PROVIDER_KEYS: Record<string, string[]> = {
  anthropic: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
  openai: ['OPENAI_API_KEY', 'AZURE_OPENAI_API_KEY'],
  google: ['GEMINI_API_KEY', 'GOOGLE_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'],
  openrouter: ['OPENROUTER_API_KEY'],
};

export const keysOf = (provider: string): string[] =>
  PROVIDER_KEYS[provider] ?? [`${provider.toUpperCase().replaceAll('-', '_')}_API_KEY`];
