// Makes a checkout runnable: installs the dependencies if they are missing or out of date, then builds.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'));
const { dependencies, devDependencies } = readJson('package.json');
const locked = readJson('package-lock.json').packages;

const installed = Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
  const folder = `node_modules/${name}`;
  return existsSync(`${folder}/package.json`) && readJson(`${folder}/package.json`).version === locked[folder]?.version;
});

if (!installed) execFileSync('npm', ['ci', '--include=dev'], { stdio: 'inherit' });
await import('./build.mjs');
