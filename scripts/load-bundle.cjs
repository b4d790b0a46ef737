// The build copies this beside each bundle, under the binary's name. It runs the bundle from V8's compiled form when
// the build was made by this same Node, which saves a seventh of a gate's time, and from its source otherwise.
const fs = require('node:fs');
const { Script } = require('node:vm');

const base = __filename.slice(0, -'.cjs'.length);
const compiled = `${base}.${process.platform}-${process.arch}-${process.version}.cache`;
const script = new Script(fs.readFileSync(`${base}.bundle.js`, 'utf8'), {
  filename: `${base}.bundle.js`,
  cachedData: fs.existsSync(compiled) ? fs.readFileSync(compiled) : undefined,
});
script.runInThisContext()(require, __filename, (name) => import(name));
