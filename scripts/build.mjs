// Bundles each binary. Cron pays a command's start-up on every tick, and Node loads one compiled CommonJS file several
// times faster than a tree of modules. What a binary reaches only through import() stays in chunks beside that file.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build, transform } from 'esbuild';

const { bin, version } = JSON.parse(readFileSync('package.json', 'utf8'));

/** Large or seldom needed: these load from node_modules when a command reaches them. */
const external = [
  '@anthropic-ai/sdk',
  '@hono/node-server',
  '@modelcontextprotocol/sdk',
  'csv-parse',
  'diff',
  'hono',
  // better-sqlite3's own search for its binding, which the bundled copy never uses: see store/sqlite.ts.
  'bindings',
  'execa',
  'http-proxy-agent',
  'https-proxy-agent',
  'proper-lockfile',
  'undici',
  'yaml',
];

/**
 * These load on first use. Some take milliseconds and the gate needs none of those; for the others it saves the
 * bundler's copy of all their exports in each file that imports them.
 */
const LAZY = /^(node:(child_process|crypto|fs|net|os|path|readline|timers\/promises|tty)|dotenv|fastest-levenshtein)$/;

const loadLazily = {
  name: 'load-lazily',
  setup(bundler) {
    bundler.onResolve({ filter: LAZY }, ({ path, namespace }) =>
      namespace === 'lazy' ? undefined : { path, namespace: 'lazy' },
    );
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `let real;
        module.exports = Object.create(new Proxy({}, { get: (_, key) => (real ??= require('${path}'))[key] }));`,
      resolveDir: '.',
    }));
  },
};

const entries = {
  name: 'entries',
  setup(bundler) {
    bundler.onResolve({ filter: /^binary:/ }, ({ path }) => ({
      path: path.slice('binary:'.length),
      namespace: 'binary',
    }));
    bundler.onLoad({ filter: /./, namespace: 'binary' }, ({ path }) => ({
      contents: `import { runBinary } from './src/app/cli/program.ts'; void runBinary('${path}');`,
      resolveDir: '.',
    }));
  },
};

/** Names the config parser, so that a config cached by another release is parsed again. */
const configParser = createHash('sha256').update(version);
for (const file of readdirSync('src', { recursive: true }).sort())
  if (/^config\/.*\.ts$|\/(config|loop-file)\.ts$/.test(file)) configParser.update(readFileSync(`src/${file}`));

const parserName = configParser.digest('hex').slice(0, 16);

// esbuild splits only ES modules, so each chunk is turned into CommonJS afterwards.
const split = (binaries) =>
  build({
    entryPoints: binaries.map((name) => ({
      in: internal.includes(name) ? `src/app/programs/${name}.ts` : `binary:${name}`,
      out: name,
    })),
    outdir: '.',
    chunkNames: 'chunk-[hash]',

    bundle: true,
    splitting: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    minifyWhitespace: true,
    minifySyntax: true,

    define: { 'import.meta.url': '__filename', CONFIG_PARSER: JSON.stringify(parserName) },
    external,
    // Its CommonJS build hides its imports from a bundler.
    alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
    plugins: [loadLazily, entries],
    metafile: true,
    write: false,
  });

/** Programs that a wrapper starts for its job. */
const internal = ['keeper', 'meter', 'shim'];

/** These start on every tick. Each is built alone, to carry nothing that only another uses, and gets one file to load. */
const hurried = ['schedule-gate', 'loop-run', 'freshness-watchdog', ...internal];
const builds = await Promise.all(
  [...hurried.map((name) => [name]), Object.keys(bin).filter((name) => !hurried.includes(name))].map(split),
);
for (const file of new Set(builds.flatMap(({ metafile }) => Object.keys(metafile.inputs)))) {
  if (existsSync(file) && /^export let /m.test(readFileSync(file, 'utf8')))
    throw new Error(`${file} has an "export let", and other chunks would not see it change.`);
}
const outputs = Object.assign({}, ...builds.map(({ metafile }) => metafile.outputs));

/**
 * Turns the imports and exports between chunks into plain assignments. The bundler's own way is a getter for each name,
 * which only an `export let` needs.
 */
function linkedDirectly(chunk) {
  return chunk
    .replace(
      /import\{([^}]*)\}from("\.\/chunk-\w+\.js");/g,
      (_, names, from) => `var{${names.replaceAll(' as ', ':')}}=require(${from});`,
    )
    .replace(
      /export\{([^}]*)\};\s*$/,
      (_, names) => `module.exports={${names.replace(/([\w$]+) as ([\w$]+)/g, '$2:$1')}};`,
    );
}

async function asFunction({ path, text }) {
  const { code } = await transform(linkedDirectly(text), { format: 'cjs', target: 'node20', minifyWhitespace: true });
  // A compiled script cannot use import(), so its loader lends it one.
  const body = code.replace(/\bimport\((?="[\w@.])/g, 'importModule(');
  return [basename(path), `function (module, require, __filename, importModule) {${body}}`];
}

const chunks = new Map(await Promise.all(builds.flatMap(({ outputFiles }) => outputFiles.map(asFunction))));

/** A chunk, and all that it needs before it can run. */
function neededBy(entry) {
  const names = new Set([entry]);
  for (const name of names) {
    for (const { path, kind, external: isPackage } of outputs[name].imports)
      if (kind === 'import-statement' && !isPackage) names.add(path);
  }
  return [...names];
}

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

const written = new Set();

/** Writes a script, and beside it its compiled form for this Node. */
function emit(name, source) {
  const cache = `${name}.${process.platform}-${process.arch}-${process.version}.cache`;
  // V8 checks only a source's length against its cache, so the old one must not outlive the old source.
  for (const file of present) if (file.startsWith(`${name}.`) && file.endsWith('.cache')) rmSync(`dist/${file}`);
  replace(`dist/${name}`, source);
  replace(`dist/${cache}`, compileWhole(source));
  written.add(name).add(cache);
}

mkdirSync('dist', { recursive: true });
const present = readdirSync('dist');
for (const [name, code] of chunks) if (name.startsWith('chunk-')) emit(name, `(${code})`);
for (const binary of [...Object.keys(bin), ...internal]) {
  const members = (hurried.includes(binary) ? neededBy(`${binary}.js`) : [`${binary}.js`]).map(
    (name) => `"./${name}": ${chunks.get(name)}`,
  );
  emit(`${binary}.bundle.js`, `({${members.join(',\n')}})`);
  replace(`dist/${binary}.cjs`, readFileSync('scripts/load-bundle.cjs'));
}
for (const file of present)
  if (file.startsWith('chunk-') && !written.has(file)) rmSync(`dist/${file}`, { force: true });
