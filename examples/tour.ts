// `npm start`: once round the whole loop, with the real binaries, in the checkout's own workspace.

import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import chalk from 'chalk';

type Action = { id: string; target: string; state: string };

const env: NodeJS.ProcessEnv = { ...process.env, LOOPKEEPER_HOME: process.cwd() };

function call(line: string, stdout: 'inherit' | 'pipe'): { status: number | null; stdout: string } {
  const [binary, ...words] = line.split(' ');
  return spawnSync(process.execPath, [`bin/${binary}.cjs`, ...words], {
    env,
    encoding: 'utf8',
    stdio: ['ignore', stdout, 'inherit'],
  });
}

/** Shows a command and runs it. The tour stops if it does not end as told. */
function run(line: string, ...expected: number[]): void {
  console.log(chalk.cyan(`$ ${line}`));
  const { status } = call(line, 'inherit');
  if (status !== null && (expected.length > 0 ? expected : [0]).includes(status)) return;
  console.error(
    `\nThat exited ${status}, which the tour did not expect. To start afresh: git clean -fX loopkeeper.yaml memory state`,
  );
  process.exit(1);
}

const say = (text: string): void => console.log(`\n${chalk.bold(text)}`);

say('This checkout becomes a workspace with three small jobs.');
if (!fs.existsSync('loopkeeper.yaml')) fs.copyFileSync('examples/loopkeeper.yaml', 'loopkeeper.yaml');
run('schedule-gate digest');

const { actions } = JSON.parse(call('loopkeeper proposals --all --json', 'pipe').stdout) as { actions: Action[] };
const earlier = actions.filter(({ target, state }) => target === 'digest' && ['applied', 'kept'].includes(state));
if (earlier.length > 0) say("An earlier tour raised digest's limit. Undo that, to go round again.");
for (const { id } of earlier.reverse()) run(`loopkeeper undo ${id}`);

say('Two jobs run well. The third needs 1.3 s, is allowed 1 s, and times out.');
run('loop-run inventory');
run('loop-run inbox');
for (let attempt = 0; attempt < 3; attempt += 1) run('loop-run digest', 124);

say('The audit reads that history and proposes a new limit.');
run('budget-audit');

say('The proposal is checked against its bounds and applied.');
run('proposal-apply');

say('Now the job passes, and the change is on probation.');
run('loop-run digest');
run('loopkeeper why digest');

say(
  'An agent that never stops calling its model is stopped at its cap. Its provider is a stand-in, and costs nothing.',
);
const standIn = spawn(process.execPath, ['examples/stand-in-provider.mjs'], { stdio: ['pipe', 'pipe', 'inherit'] });
const ANTHROPIC_BASE_URL = String((await once(standIn.stdout, 'data'))[0]).trim();
// A workspace of its own, so that these made-up dollars are in nobody's budget.
const RUNAWAY = 'state/runaway';
fs.rmSync(RUNAWAY, { recursive: true, force: true });
fs.mkdirSync(RUNAWAY, { recursive: true });
fs.copyFileSync('examples/runaway.yaml', `${RUNAWAY}/loopkeeper.yaml`);
Object.assign(env, {
  ANTHROPIC_BASE_URL,
  HTTP_PROXY: undefined,
  http_proxy: undefined,
  ALL_PROXY: undefined,
  all_proxy: undefined,
});
run(`loop-run runaway --home ${RUNAWAY} -- node examples/jobs/runaway.mjs`, 1);
run(`loopkeeper spend --by model --home ${RUNAWAY}`);
env.ANTHROPIC_BASE_URL = process.env.ANTHROPIC_BASE_URL;
standIn.stdin.end();

say('The daily loops look back: at what failed, at the skills, and at what is new in memory.');
run('self-improve --force');
run('skill-watch --force');
run('dream-digest --force');

say('The watchdog checks every job, one screen shows them, and all of it is on record.');
run('freshness-watchdog', 0, 1);
run('loopkeeper status');
run('loopkeeper verify');

say('A signed checkpoint vouches for that record, and one file shows it in a browser.');
run('loopkeeper seal');
run('loopkeeper report --html state/report.html');

say('Files to look at');
console.log(`  loopkeeper.yaml               the jobs and their declared limits
  memory/feedback-proposals.md  the audit, its proposal and the Applied table
  memory/dream-digest-*.md      what is new, with the day's runs and changes
  state/runs.jsonl              every run
  state/auto-action-log.jsonl   every change, and which rule made it
  state/logs/                   each run's output
  state/report.html             each job's chart; "node bin/loopkeeper.cjs serve" is the live dashboard`);
