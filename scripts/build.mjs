// Bundles each binary into one CommonJS file. Cron pays a command's start-up on every tick, and Node loads one
// CommonJS file several times faster than a tree of modules.
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'esbuild';

const { bin, version } = JSON.parse(readFileSync('package.json', 'utf8'));

/** Native, or large and seldom needed: these load from node_modules when a command reaches them. */
const external = [
  '@anthropic-ai/sdk',
  '@hono/node-server',
  '@modelcontextprotocol/sdk',
  'csv-parse',
  'diff',
  'hono',
  'better-sqlite3',
  'croner',
  'execa',
  'proper-lockfile',
  'yaml',
];

/**
 * These built-ins load on first use. Some take milliseconds and the gate needs none of those; for the others it saves
 * the bundler's copy of all their exports in each file that imports them.
 */
const lazyBuiltins = {
  name: 'lazy-builtins',
  setup(bundler) {
    bundler.onResolve(
      { filter: /^node:(child_process|crypto|fs|net|os|path|readline|timers\/promises|tty)$/ },
      ({ path, namespace }) => (namespace === 'lazy' ? { path, external: true } : { path, namespace: 'lazy' }),
    );
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `let real;
        module.exports = Object.create(new Proxy({}, { get: (_, key) => (real ??= require('${path}'))[key] }));`,
    }));
  },
};

/** Names the config parser, so that a config cached by another release is parsed again. */
const configParser = createHash('sha256').update(version);
for (const file of readdirSync('src/store/config', { recursive: true }).sort())
  if (file.endsWith('.ts')) configParser.update(readFileSync(`src/store/config/${file}`));

const { outputFiles } = await build({
  entryPoints: Object.keys(bin).map((name) => `src/cli/main/${name}.ts`),
  outdir: 'dist',

  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  minifyWhitespace: true,
  minifySyntax: true,

  define: { 'import.meta.url': '__filename', CONFIG_PARSER: JSON.stringify(configParser.digest('hex').slice(0, 16)) },
  external,
  plugins: [lazyBuiltins],
  write: false,
});

/** A crontab may point into this checkout, so it must never see half a file. */
function replace(file, contents) {
  writeFileSync(`${file}.${process.pid}`, contents);
  renameSync(`${file}.${process.pid}`, file);
}

function compileWhole(source) {
  setFlagsFromString('--no-lazy');
  const script = new Script(source);
  // V8 takes a cache only under the flags that it was saved with.
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

mkdirSync('dist', { recursive: true });
for (const { path, text } of outputFiles) {
  const name = basename(path, '.js');
  // A compiled script cannot use import(), so its loader lends it one.
  const source = `(function (require, __filename, importModule) {${text.replace(/\bimport\((?="[\w@])/g, 'importModule(')}})`;
  for (const file of readdirSync('dist'))
    if (file.startsWith(`${name}.`) && file.endsWith('.cache')) rmSync(`dist/${file}`);
  replace(`dist/${name}.bundle.js`, source);
  replace(`dist/${name}.${process.platform}-${process.arch}-${process.version}.cache`, compileWhole(source));
  replace(`dist/${name}.cjs`, readFileSync('scripts/load-bundle.cjs'));
}
