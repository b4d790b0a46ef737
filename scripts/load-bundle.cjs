// The build copies this beside each bundle, under the binary's name. It runs the bundle from V8's compiled form when
// the build was made by this same Node, which saves a seventh of a gate's time, and from its source otherwise.
const fs = require('node:fs');
const { Script } = require('node:vm');

const compiledBy = `${process.platform}-${process.arch}-${process.version}`;

function evaluate(filename) {
  const cache = `${filename}.${compiledBy}.cache`;
  const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
  return new Script(fs.readFileSync(filename, 'utf8'), { filename, cachedData }).runInThisContext();
}

const bundled = evaluate(`${__filename.slice(0, -'.cjs'.length)}.bundle.js`);
const modules = new Map();
const isChunk = (name) => name.startsWith('./');

function load(name) {
  if (!isChunk(name)) return require(name);
  if (!modules.has(name)) {
    modules.set(name, { exports: {} });
    (bundled[name] ?? evaluate(__dirname + name.slice(1)))(modules.get(name), load, __filename, loadLater);
  }
  return modules.get(name).exports;
}

const loadLater = async (name) => (isChunk(name) ? load(name) : import(name));

load(Object.keys(bundled)[0]);
