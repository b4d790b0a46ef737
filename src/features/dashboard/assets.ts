import fs from 'node:fs';
import { packagedFile } from '../../base/own-program.ts';

const SCRIPTS = ['pages', 'conflict', 'drafts', 'fields', 'morph', 'presses', 'refusals'];

/** Each file, and its type. */
export const ASSETS: Record<string, string> = {
  'pages.css': 'text/css',
  ...Object.fromEntries(SCRIPTS.map((name) => [`${name}.js`, 'text/javascript'])),
};

export const readAsset = (name: string): string => fs.readFileSync(packagedFile('assets', name), 'utf8');
