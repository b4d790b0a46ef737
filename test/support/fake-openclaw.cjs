// The part of OpenClaw's CLI that loopkeeper calls, in either generation, over a JSON file.
const fs = require('node:fs');

const [file, ...args] = process.argv.slice(2);
const state = JSON.parse(fs.readFileSync(file, 'utf8'));
const isNew = state.generation === 'new';
fs.appendFileSync(`${file}.calls`, `${args.join(' ')}\n`);

function answer(value, code = 0) {
  fs.writeFileSync(1, JSON.stringify(value));
  process.exit(code);
}

function fail(message) {
  if (isNew) answer({ ok: false, error: { message } }, 1);
  console.error(message);
  process.exit(1);
}

const shown = (job) => (isNew ? { ...job, configRevision: `r${job.payload.timeoutSeconds}` } : job);

function page(key, rows, { offset = 0, limit = 200 }) {
  if (limit > 200) fail('limit must be <= 200');
  answer({ [key]: rows.slice(offset, offset + limit), hasMore: offset + limit < rows.length });
}

function setLimit(id, seconds, revision) {
  const job = state.jobs.find((each) => each.id === id) ?? fail(`unknown cron job id: ${id}`);
  if (state.onEdit === 'fail') fail('gateway closed');
  if (revision !== undefined && revision !== shown(job).configRevision) fail('cron job definition no longer matches');
  if (state.onEdit !== 'ignore' && (seconds || isNew)) job.payload.timeoutSeconds = seconds ?? undefined;
  fs.writeFileSync(file, JSON.stringify(state));
  if (state.onEdit === 'kill-caller') process.kill(process.ppid, 'SIGKILL');
  if (state.onEdit === 'fail-after') fail('gateway timeout after 10000ms');
  answer(shown(job));
}

if (state.down) fail('Gateway not reachable (ECONNREFUSED).');
const params = JSON.parse(args.includes('--params') ? args[args.indexOf('--params') + 1] : '{}');
const command = args.slice(0, args[0] === 'gateway' ? 3 : 2).join(' ');

if (command === 'gateway call cron.runs' && fs.existsSync('hold') && !fs.existsSync('held')) {
  fs.writeFileSync('held', '');
  while (fs.existsSync('hold')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
}
if (command === 'cron list') page('jobs', state.jobs.map(shown), {});
if (command === 'gateway call cron.list') page('jobs', state.jobs.map(shown), params);
if (command === 'gateway call cron.runs')
  page(
    'entries',
    state.runs.toSorted((a, b) => b.ts - a.ts),
    params,
  );
if (command === 'cron edit' && (isNew || !args.includes('--json'))) setLimit(args[2], Number(args[4]));
if (command === 'gateway call cron.update' && isNew) {
  setLimit(params.id, params.patch.payload.timeoutSeconds, params.expectedConfigRevision);
}
fail(`unknown command: ${args.join(' ')}`);
