// Loaded before a command that the build rehearses. The two talk through files in the rehearsal's workspace.
const fs = require('node:fs');
const { basename } = require('node:path');
const vm = require('node:vm');

const { Script } = vm;
const home = process.env.LOOPKEEPER_HOME;
const loaded = [];

vm.Script = class extends Script {
  constructor(source, { filename }) {
    const isCommand = basename(filename).startsWith('command-');
    super(isCommand ? fs.readFileSync(`${home}/script`, 'utf8') : source, { filename: `dist/${basename(filename)}` });
    if (isCommand) process.on('exit', () => fs.writeFileSync(`${home}/compiled`, this.createCachedData()));
    else loaded.push(basename(filename));
  }
};

process.on('exit', () => fs.writeFileSync(`${home}/loaded`, JSON.stringify(loaded)));
