// The build copies this into dist/ under each program's name. It runs each file of chunks from V8's compiled form when
// the build was made by this same Node, which saves a seventh of a gate's time, and from its source otherwise.
const { isAscii } = require('node:buffer');
const fs = require('node:fs');
const { basename } = require('node:path');
const { Script } = require('node:vm');

const compiledBy = `${process.platform}-${process.arch}-${process.version}`;

function evaluate(filename) {
  const cache = `${filename}.${compiledBy}.cache`;
  const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
  const source = fs.readFileSync(filename);
  return new Script(source.toString(isAscii(source) ? 'latin1' : 'utf8'), { filename, cachedData }).runInThisContext();
}

const [makers, modules] = [new Map(), new Map()];

const provide = (name, make) => makers.set(name, make);
const run = (file) => evaluate(`${__dirname}/${file}`)(provide, importer, __filename);

function load(name) {
  if (!name.startsWith('./')) return require(name);
  if (!makers.has(name)) run(name.slice(2));
  if (!modules.has(name)) modules.set(name, makers.get(name)());
  return modules.get(name);
}

/** A chunk is loaded when one of its names is first read. */
function loadOnUse(name) {
  if (!name.startsWith('./') || makers.has(name)) return load(name);
  return new Proxy(
    {},
    {
      get: (_, key) => load(name)[key],
      ownKeys: () => Reflect.ownKeys(load(name)),
      getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(load(name), key),
    },
  );
}

load.resolve = require.resolve;
loadOnUse.resolve = require.resolve;

let importer = load;

/** For a launcher in bin/. A hurried command has a file of its own, whichever way it is called. */
module.exports = (binary) => {
  const own = `command-${binary === 'loopkeeper' ? process.argv[2] : binary}.js`;
  // The gate seldom outlasts a moment. A command that does has to hold its code, since an upgrade takes the files away.
  if (own === 'command-schedule-gate.js') importer = loadOnUse;
  if (fs.existsSync(`${__dirname}/${own}`)) run(own);
  load('./main.js').runBinary(binary);
};

if (require.main === module) load(`./${basename(__filename, '.cjs')}.js`);
