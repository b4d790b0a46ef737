// Splits the source into chunks, at each import(), and links some of them into one script.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { build } from 'esbuild';

/** Every binary starts at `main`. The others are programs that a wrapper starts for its job. */
export const PROGRAMS = ['main', 'fence', 'keeper', 'meter', 'shim'];

/** Seldom needed, so these load from node_modules when a command reaches them. Each has a CommonJS build. */
const external = [
  '@modelcontextprotocol/sdk',
  // better-sqlite3's own search for its binding, which the bundled copy never uses: see ledger/sqlite.ts.
  'bindings',
  'csv-parse',
  'diff',
  'http-proxy-agent',
  'https-proxy-agent',
  'pg',
  'proper-lockfile',
];

/** These take up to several milliseconds to load, and the gate needs none of them. So each loads on first use. */
const LAZY =
  /^(node:(child_process|crypto|net|os|readline|timers\/promises|tty)|dotenv|string-width|fastest-levenshtein)$/;

/** Node has these ready. Imported as they are, the bundler would copy all their exports for each file. */
const READY = /^node:(buffer|fs|path|util)$/;

/** A module that stands for `path` in all our files, and of which the bundler keeps only the names that they use. */
async function standIn(path) {
  const real = await import(path);
  const functions = Object.keys(real).filter((name) => /^[a-z]/.test(name) && typeof real[name] === 'function');
  const calling = (name) => `(...args) => load().${name}(...args)`;
  const whole = READY.test(path) ? 'load()' : 'new Proxy({}, { get: (_, key) => load()[key] })';
  return `let loaded;
    const load = () => (loaded ??= require('${path}'));
    ${functions.map((name) => `const _${name} = ${calling(name)}; export { _${name} as ${name} };`).join('\n')}
    ${functions.includes('default') ? '' : `export default /* @__PURE__ */ ${whole};`}`;
}

const loadLazily = {
  name: 'load-lazily',
  setup(bundler) {
    for (const filter of [LAZY, READY]) {
      bundler.onResolve({ filter }, ({ path, importer, kind }) => {
        if (kind === 'dynamic-import' || importer === path) return undefined;
        if (importer.startsWith(resolve('src'))) return { path, namespace: 'stand-in' };
        return filter === LAZY ? { path, namespace: 'lazy' } : undefined;
      });
    }
    bundler.onLoad({ filter: /./, namespace: 'stand-in' }, async ({ path }) => ({
      contents: await standIn(path),
      resolveDir: '.',
    }));
    // A library may take any name, and through require().
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `let real;
        module.exports = Object.create(new Proxy({}, { get: (_, key) => (real ??= require('${path}'))[key] }));`,
      resolveDir: '.',
    }));
  },
};

/** The gate imports these and seldom calls them. As entry points, they share no chunk with what it does call. */
const APART = ['src/config/secrets.ts', 'src/core/money/reported.ts'];

/** `node:module` brings in the ES module loader, and the `require` that a file of chunks is given does the same work. */
const ownRequire = {
  name: 'own-require',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:module$/ }, ({ path, importer }) =>
      importer.startsWith(resolve('src')) ? { path, namespace: 'own-require' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'own-require' }, () => ({
      contents: 'export const createRequire = () => require;',
    }));
  },
};

/** A config that another build has cached is parsed again. All the source counts, since a key may be declared anywhere. */
function sourceHash() {
  const sources = readdirSync('src', { recursive: true }).filter((file) => file.endsWith('.ts'));
  const hash = createHash('sha256').update(readFileSync('package.json'));
  for (const file of sources.sort()) hash.update(readFileSync(`src/${file}`));
  return hash.digest('hex').slice(0, 16);
}

const common = { bundle: true, platform: 'node', target: 'node20', minifyWhitespace: true, outdir: '.', write: false };

// esbuild splits only ES modules, so each chunk is turned into CommonJS afterwards.
const { metafile, outputFiles } = await build({
  entryPoints: [...PROGRAMS.map((name) => `src/app/programs/${name}.ts`), ...APART],
  entryNames: '[name]',
  chunkNames: 'chunk-[hash]',
  ...common,
  splitting: true,
  format: 'esm',
  minifySyntax: true,
  define: { 'import.meta.url': '__filename', CONFIG_PARSER: JSON.stringify(sourceHash()) },
  external,
  // Its CommonJS build hides its imports from a bundler.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  plugins: [loadLazily, ownRequire],
  metafile: true,
});
for (const file of Object.keys(metafile.inputs)) {
  if (file.startsWith('src/') && /^export let /m.test(readFileSync(file, 'utf8')))
    throw new Error(`${file} has an "export let", and other chunks would not see it change.`);
}

export const chunks = new Map(outputFiles.map(({ path, text }) => [basename(path), text]));

export function chunkOf(source) {
  const found = Object.keys(metafile.outputs).find((name) => metafile.outputs[name].entryPoint === source);
  if (!found) throw new Error(`Nothing loads ${source} with import().`);
  return found;
}

/** Some chunks, and all that they need before they can run. */
export function neededBy(...entries) {
  const names = new Set(entries);
  for (const name of names) {
    for (const { path, kind, external: isPackage } of metafile.outputs[name].imports)
      if (kind === 'import-statement' && !isPackage) names.add(path);
  }
  return [...names];
}

/** The files that have code in a chunk. */
export const sourcesOf = (name) =>
  Object.entries(metafile.outputs[name].inputs).flatMap(([file, { bytesInOutput }]) => (bytesInOutput > 0 ? file : []));

/**
 * Gives the loader a chunk's exports as a plain object. The bundler's own way is a getter for each name, which costs a
 * start several milliseconds, and which only an `export let` needs.
 */
function providing(chunk, n) {
  const { exports } = metafile.outputs[chunk];
  return `import { ${exports.map((name, i) => `${name} as _${n}_${i}`)} } from './${chunk}';
    provide('./${chunk}', () => ({ __esModule: true, ${exports.map((name, i) => `${name}: _${n}_${i}`)} }));`;
}

/** Each file is a namespace, in which its own chunks are bundled and all else is required. */
const fromChunks = (files) => ({
  name: 'from-chunks',
  setup(bundler) {
    bundler.onResolve({ filter: /./ }, ({ path, kind, namespace }) => {
      if (kind === 'entry-point') return { path: 'entry', namespace: path };
      const isOwn = kind === 'import-statement' && files.get(namespace).includes(path.slice(2));
      return isOwn ? { path: path.slice(2), namespace } : { external: true };
    });
    bundler.onLoad({ filter: /./ }, ({ path, namespace }) => ({
      contents: chunks.get(path) ?? files.get(namespace).map(providing).join('\n'),
    }));
  },
});

/** From the chunks of each file to its text, both by the file's name. */
export async function link(files) {
  const { outputFiles } = await build({
    ...common,
    entryPoints: [...files.keys()].map((name) => ({ in: name, out: basename(name, '.js') })),
    format: 'cjs',
    banner: { js: '(function (provide, require, __filename) {' },
    footer: { js: '})' },
    // A compiled script cannot use import(), so that becomes a require.
    supported: { 'dynamic-import': false },
    plugins: [fromChunks(files)],
  });
  return new Map(outputFiles.map(({ path, text }) => [basename(path), text]));
}
