// Loaded ahead of a binary, to report on descriptor 3 when its start-up is over and how often it has written to disk.
// The gaps between two writes are too short for a timer to find, so it can also send the kill itself, at a given one.
const fs = require('node:fs');

const { writeSync } = fs;
const fatalStep = Number(process.env.PROBE_FATAL_STEP);
delete process.env.PROBE_FATAL_STEP;
let steps = 0;

function step() {
  steps += 1;
  if (steps === fatalStep) process.kill(process.pid, 'SIGKILL');
}

for (const name of [
  'writeFileSync',
  'fsyncSync',
  'fdatasyncSync',
  'renameSync',
  'linkSync',
  'rmSync',
  'ftruncateSync',
]) {
  const original = fs[name];
  fs[name] = (...given) => {
    step();
    const result = original(...given);
    step();
    return result;
  };
}

// SQLite is loaded just before the workspace is first touched.
const { dlopen } = process;
process.dlopen = (...given) => {
  process.dlopen = dlopen;
  dlopen.apply(process, given);
  writeSync(3, 'working ');
};

process.on('exit', () => writeSync(3, String(steps)));
