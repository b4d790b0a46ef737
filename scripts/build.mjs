// Builds dist/. Cron pays a command's start-up on every tick, and Node loads a compiled CommonJS file several times
// faster than a tree of modules. So the source is split into chunks, at each import(), and each is compiled.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { chunkOf, chunks, link, neededBy, PROGRAMS, sourcesOf } from './build/chunks.mjs';
import { withRehearsals } from './build/rehearse.mjs';

/** These start on every tick, so each has a copy of `main` that holds all of its command too. */
const HURRIED = {
  'schedule-gate': 'src/features/jobs/commands/schedule-gate.ts',
  'loop-run': 'src/features/jobs/commands/loop-run.ts',
  status: 'src/features/jobs/commands/status.ts',
  'freshness-watchdog': 'src/features/freshness-watchdog/command.ts',
};

/** The chunks of each file in dist/. The programs come last, since they name the others. */
const files = new Map([
  ...[...chunks.keys()].filter((name) => name.startsWith('chunk-')).map((name) => [name, [name]]),
  ...Object.entries(HURRIED).map(([name, source]) => [`command-${name}.js`, neededBy('main.js', chunkOf(source))]),
  ...PROGRAMS.map((name) => [`${name}.js`, neededBy(`${name}.js`)]),
]);

/** A crontab may point into this checkout, so it must never see half a file. */
function replace(file, contents) {
  writeFileSync(`${file}.${process.pid}`, contents);
  renameSync(`${file}.${process.pid}`, file);
}

/** A stack trace names a file as it was named here. */
function compileWhole(name, source) {
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename: `dist/${name}` });
  // V8 takes a cache only under the flags that it was saved with.
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

mkdirSync('dist', { recursive: true });
const [present, written] = [readdirSync('dist'), new Set()];

const cacheOf = (name) => `${name}.${process.platform}-${process.arch}-${process.version}.cache`;

/** Writes a file of chunks, and beside it its compiled form for this Node. */
function emit(name, source, compiled = compileWhole(name, source)) {
  const cache = cacheOf(name);
  // V8 checks only a source's length against its cache, so the old one must not outlive the old source.
  for (const file of [cache, ...present])
    if (file.startsWith(`${name}.`) && file.endsWith('.cache')) rmSync(`dist/${file}`, { force: true });
  replace(`dist/${name}`, source);
  replace(`dist/${cache}`, compiled);
  written.add(name).add(cache);
}

for (const [name, text] of await link(files)) emit(name, text);
for (const name of PROGRAMS) replace(`dist/${name}.cjs`, readFileSync('scripts/build/load-bundle.cjs'));
for (const file of present)
  if (/^(chunk|command)-/.test(file) && !written.has(file)) rmSync(`dist/${file}`, { force: true });

const scriptOf = async (names) => (await link(new Map([['script.js', names]]))).get('script.js');

// A tick calls a small part of its file, and to load the rest costs more than all its work. So only what a rehearsal has
// called is kept in compiled form. The gate loads a chunk on first use, and so its file needs only those that were used.
await withRehearsals(async (rehearse) => {
  const used = rehearse('schedule-gate', await scriptOf(['main.js']))?.loaded;
  for (const name of ['schedule-gate', 'loop-run']) {
    const file = `command-${name}.js`;
    const names = name === 'schedule-gate' && used ? ['main.js', ...used] : files.get(file);
    const script = await scriptOf(names);
    const compiled = rehearse(name, script)?.compiled;
    if (!compiled) continue;
    emit(file, script, compiled);
    files.set(file, names);
  }
});

// For the tests to look over.
const hurried = Object.keys(HURRIED).map((name) => [name, files.get(`command-${name}.js`).flatMap(sourcesOf)]);
replace('dist/hurried.json', JSON.stringify(Object.fromEntries(hurried)));
