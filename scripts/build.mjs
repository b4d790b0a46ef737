// Bundles each binary into one CommonJS file. Cron pays a command's start-up on every tick, and Node loads one
// CommonJS file several times faster than a tree of modules.
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const { bin, version } = JSON.parse(readFileSync('package.json', 'utf8'));

/** Native, or large and seldom needed: these load from node_modules when a command reaches them. */
const external = ['better-sqlite3', 'croner', 'execa', 'proper-lockfile', 'yaml'];

/** Each of these built-ins takes milliseconds to load and the gate uses none, so they load on first use. */
const lazyBuiltins = {
  name: 'lazy-builtins',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:(child_process|crypto|net|os|tty)$/ }, ({ path, namespace }) =>
      namespace === 'lazy' ? { path, external: true } : { path, namespace: 'lazy' },
    );
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `module.exports = Object.create(new Proxy({}, { get: (_, key) => require('${path}')[key] }));`,
    }));
  },
};

/** Names the config parser, so that a config cached by another release is parsed again. */
const configParser = createHash('sha256').update(version);
for (const file of readdirSync('src/store/config').sort())
  configParser.update(readFileSync(`src/store/config/${file}`));

const { outputFiles } = await build({
  entryPoints: Object.keys(bin).map((name) => `src/cli/main/${name}.ts`),
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  define: { CONFIG_PARSER: JSON.stringify(configParser.digest('hex').slice(0, 16)) },
  external,
  plugins: [lazyBuiltins],
  write: false,
});

// A crontab may point into this checkout, so it must never see half a file.
mkdirSync('dist', { recursive: true });
for (const { path, contents } of outputFiles) {
  writeFileSync(`${path}.${process.pid}`, contents);
  renameSync(`${path}.${process.pid}`, path);
}
