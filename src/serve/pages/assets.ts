import fs from 'node:fs';
import { packagedFile } from '../../store/packaged.ts';

export const ASSETS = { 'pages.css': 'text/css', 'pages.js': 'text/javascript' };

export const readAsset = (name: keyof typeof ASSETS): string => fs.readFileSync(packagedFile('assets', name), 'utf8');
