import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { DATA, sandbox, until } from '../../support/sandbox.ts';

const result = (more = {}) => ({
  type: 'result',
  subtype: 'success',
  is_error: false,
  result: 'Done.',
  num_turns: 1,
  session_id: 's1',
  total_cost_usd: 0.25,
  usage: { input_tokens: 10, output_tokens: 100 },
  modelUsage: { 'model-a': { outputTokens: 100 } },
  ...more,
});

const jsonl = (...values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');
const job = (settings, top = {}) => sandbox({ 'loopkeeper.yaml': JSON.stringify({ ...top, jobs: { a: settings } }) });
const CLAUDE = '#!/bin/sh\ncat\n';

/** Runs a job whose agent prints this. */
function prints(box, input, name = 'a') {
  box.write('bin/claude', CLAUDE);
  return box.run(`loop-run ${name} -- claude -p`, { input });
}

test.each([
  ['json', jsonl(result())],
  ['stream-json', jsonl({ type: 'system' }, { type: 'assistant' }, result())],
  ['verbose json', jsonl([{ type: 'system' }, result()])],
  ['json after other text, with no newline', `Starting\n${JSON.stringify(result())}`],
  ['json that went through jq', JSON.stringify(result(), null, 2)],
  ['a result longer than the log', jsonl(result({ result: 'x'.repeat(3_000_000) }))],
])('cost and usage are read from %s', async (_name, output) => {
  const box = sandbox();
  await prints(box, output);
  expect(box.finished('a')).toMatchObject([
    { status: 'ok', realUsd: 0.25, cost: 'reported', usage: { model: 'model-a', outputTokens: 100 } },
  ]);
});

const CUT = { type: 'user', isSynthetic: true, message: { content: 'Output token limit hit.' } };

test.each([
  ['an API error', [result({ is_error: true, result: 'Invalid API key' })], 'Invalid API key'],
  ['a denied tool', [result({ permission_denials: [{ tool_name: 'Bash' }] })], 'denied a tool: Bash'],
  ['an empty result', [result({ result: '' })], 'empty result'],
  ['a cut reply', [CUT, result()], 'cut at the output token limit'],
])('%s is an error although the job exits 0', async (_name, events, error) => {
  const box = sandbox();
  expect((await prints(box, jsonl(...events))).code).toBe(1);
  expect(box.finished('a')).toMatchObject([{ status: 'error', error: expect.stringContaining(error), realUsd: 0.25 }]);
});

test('a cut reply that the agent worked on from, and a retry that succeeded, are ok', async () => {
  const box = sandbox();
  await prints(box, jsonl(CUT, { type: 'user', message: {} }, result()));
  await prints(box, jsonl(result({ is_error: true }), result({ session_id: 's2' })));
  expect(box.finished('a')).toMatchObject([{ status: 'ok' }, { status: 'ok', realUsd: 0.5 }]);
});

test('a resumed session is charged only what it added', async () => {
  const box = sandbox();
  await prints(box, jsonl(result()));
  await prints(box, jsonl(result({ total_cost_usd: 0.35, modelUsage: { 'model-a': { outputTokens: 200 } } })));
  expect(box.finished('a').map(({ realUsd }) => realUsd)).toEqual([0.25, 0.1]);
});

test.each([
  [
    '$LOOPKEEPER_USAGE_FILE',
    `echo '{"costUsd": 0.1, "outputTokens": 5}' > "$LOOPKEEPER_USAGE_FILE"`,
    { realUsd: 0.1, cost: 'reported', usage: { outputTokens: 5 } },
  ],
  [
    'one line a call',
    `for i in 1 2; do echo '{"cost_usd": "0.1"}' >> "$LOOPKEEPER_USAGE_FILE"; done`,
    { realUsd: 0.2 },
  ],
  [
    'replies as they came',
    `printf '{\n  "costUsd": 0.1,\n  "text": "}{"\n}\n{"costUsd": 0.1}{"costUsd": 0.1}' > used.json`,
    { realUsd: 0.3, cost: 'reported' },
  ],
  ['a file that it names', `printf '\\357\\273\\277{"costUsd": 0.3}\\r\\n' > used.json`, { realUsd: 0.3 }],
  ['nothing, with an old file lying there', 'true', { realUsd: 0.5, cost: 'held' }],
  [
    'calls of which one has no cost',
    `printf '{"costUsd": 0.1}\n{"outputTokens": 9}' > used.json`,
    { realUsd: 0.5, cost: 'held' },
  ],
  [
    'both its output and a file',
    `echo '${JSON.stringify(result())}'; echo '{"costUsd": 0.1}' > used.json`,
    { realUsd: 0.35 },
  ],
  ['both, saying the same', `echo '${JSON.stringify(result())}' | tee used.json`, { realUsd: 0.25 }],
  ['a negative cost', `echo '{"costUsd": -9}' > used.json`, { realUsd: 0.5, cost: 'held' }],
  [
    'a part, before it was killed',
    `echo '{"costUsd": 0.1}' > used.json; sleep 300`,
    { status: 'timeout', realUsd: 0.5, cost: 'held' },
  ],
])('a job that reports through %s', async (_name, command, expected) => {
  const box = job({
    command,
    maxRunUsd: 0.5,
    usageFile: 'used.json',
    timeoutSeconds: command.includes('sleep') ? 1 : 60,
  });
  box.write('used.json', '{"costUsd": 0.01}');
  await box.run('loop-run a');
  expect(box.finished('a')).toMatchObject([expected]);
});

test('the budget stops only jobs that spend real money, and holds their recent highest cost', async () => {
  const box = sandbox({ 'loopkeeper.yaml': 'budget: { dailyUsd: 0.6 }\njobs: { plan: { billing: subscription } }' });
  for (const name of ['a', 'plan', 'plan', 'a']) await prints(box, jsonl(result()), name);
  expect(box.finished('plan').map(({ realUsd, imputedUsd }) => [realUsd, imputedUsd])).toEqual(
    Array(2).fill([undefined, 0.25]),
  );
  expect((await box.run('schedule-gate a')).stderr).toBe(
    'a skipped: $0.50 of $0.60 is spent today and this run holds $0.25. The budget resets at 00:00 local time.\n',
  );
  expect([(await box.run('schedule-gate plan')).code, (await box.run('schedule-gate script')).code]).toEqual([0, 0]);
});

test('a cost that was never seen is unknown, not zero', async () => {
  const box = job({ command: 'true', billing: 'api' }, { budget: { dailyUsd: 1 } });
  expect((await box.run('loop-run a')).stderr).toContain('its cost is unknown');
  expect((await box.run('loopkeeper runs')).stdout).toMatch(/ok .* not counted/);
  expect((await box.run('schedule-gate a')).json.spend).toMatchObject({ spentUsd: 0, unknownRuns: 1 });
});

test('a usage file that the job appends to is charged only its new lines', async () => {
  const box = job({ command: `echo '{"costUsd": 0.1}' >> used.jsonl`, usageFile: 'used.jsonl' });
  for (let i = 0; i < 3; i += 1) await box.run('loop-run a');
  expect(box.finished('a').map(({ realUsd }) => realUsd)).toEqual([0.1, 0.1, 0.1]);
});

test('what a job reported is charged although its wrapper was killed, and tokens alone are an unknown cost', async () => {
  const box = sandbox();
  await box.run('loop-run a --', ['sh', '-c', `echo '{"costUsd": 5}' > "$LOOPKEEPER_USAGE_FILE"; kill -9 $PPID`]);
  await until(async () => (await box.run('schedule-gate a --json')).json.spend.spentUsd === 5);
  await box.run('loop-run b --', ['sh', '-c', `echo '{"outputTokens": 5}' > "$LOOPKEEPER_USAGE_FILE"`]);
  expect(box.finished('b')).toMatchObject([{ cost: 'unknown' }]);
});

test('a job that wraps another is not charged for it again', async () => {
  const box = sandbox({ 'bin/claude': CLAUDE });
  await box.shell('loop-run outer -- loop-run inner -- claude -p', { input: jsonl(result()) });
  expect((await box.run('schedule-gate a')).json.spend.spentUsd).toBe(0.25);
});

test.each(['cat old.json', 'tar cf - old.json', 'grep -h result old.json | jq .', './show.sh'])(
  '"%s" prints a stored result, and is neither billed nor failed',
  async (command) => {
    const box = job({ command }, { budget: { dailyUsd: 1 } });
    box.write('old.json', jsonl(result({ is_error: true, duration_ms: 60_000 })));
    box.write('show.sh', '#!/bin/sh\nfind . -name old.json -exec cat {} +\n');
    expect((await box.run('loop-run a')).stdout).toContain('total_cost_usd');
    expect(box.finished('a').map(({ status, realUsd }) => [status, realUsd])).toEqual([['ok', undefined]]);
  },
);

test('tokens in a usage file are priced by model, with cached input as cached, and meet the budget', async () => {
  const prices = { big: { input: 10, output: 50, cacheRead: 1 }, small: { input: 1, output: 5 } };
  const box = job({ command: 'cat replies >> "$LOOPKEEPER_USAGE_FILE"' }, { prices, budget: { dailyUsd: 1 } });
  const cached = {
    prompt_tokens: 100_000,
    completion_tokens: 10_000,
    prompt_tokens_details: { cached_tokens: 90_000 },
  };
  box.write(
    'replies',
    jsonl({ model: 'big', usage: cached }, { model: 'small', inputTokens: 10_000, outputTokens: 10_000 }),
  );
  await box.run('loop-run a');
  expect(box.finished('a')).toMatchObject([{ realUsd: 0.75, cost: 'reported' }]);
  expect((await box.run('schedule-gate a')).code).toBe(1);
});

test('an agent that runs past the meter is stopped when what it prints goes on past its cap', async () => {
  const box = job({ command: 'for i in $(seq 200); do claude -p < one.json; sleep 0.2; done', maxRunUsd: 0.6 });
  box.write('bin/claude', CLAUDE);
  box.write('one.json', jsonl(result()));
  expect((await box.run('loop-run a')).code).toBe(1);
  const [run] = box.finished('a');
  expect(run).toMatchObject({ cause: 'budget', cost: 'seen', error: expect.stringContaining('maxRunUsd') });
  expect(run.realUsd).toBeLessThan(20);
});

test('a subscription job whose output shows a key is counted', async () => {
  const box = job({ billing: 'subscription' });
  await prints(box, jsonl({ type: 'system', apiKeySource: 'ANTHROPIC_API_KEY', session_id: 's1' }, result()));
  expect(box.finished('a')).toMatchObject([{ realUsd: 0.25, usedKey: true }]);
});

test('a result that is shown twice, or beside those of earlier runs, is charged once', async () => {
  const box = job({ command: 'claude -p | tee -a results | jq .; cat results' }, { budget: { dailyUsd: 9 } });
  box.write('bin/claude', CLAUDE);
  for (const id of ['s1', 's2', 's3']) await box.run('loop-run a', { input: jsonl(result({ session_id: id })) });
  expect(box.finished('a').map(({ realUsd }) => realUsd)).toEqual([0.25, 0.25, 0.25]);
});

test('a job fails when the jobs that it wraps report more than its cap', async () => {
  const box = job({ command: 'loop-run b -- ./spend; loop-run c -- ./spend; true', maxRunUsd: 0.5 });
  box.write('spend', `#!/bin/sh\necho '{"costUsd": 0.4}' > "$LOOPKEEPER_USAGE_FILE"`);
  expect((await box.shell('loop-run a')).code).toBe(1);
  expect(box.finished('a')).toMatchObject([{ cause: 'budget', error: expect.stringContaining('jobs that it wraps') }]);
});

test.each([{}, { budget: { dailyUsd: 9 } }])('what a leftover reports is counted, under %j', async (top) => {
  const late = `until [ -e go ]; do sleep 0.05; done; echo '{"costUsd": 3}' > "$LOOPKEEPER_USAGE_FILE"`;
  const box = job({ command: `(${late}) >/dev/null 2>&1 &` }, top);
  await box.run('loop-run a');
  box.write('go', '');
  await until(() => box.ledger('runs', { realUsd: 3 }).length > 0);
  expect((await box.run('schedule-gate a')).json.spend.spentUsd).toBe(3);
});

test("what is left of a provider's error in a usage file is no fault", async () => {
  const box = job({
    command: `echo '{"model":null,"usage":null}' > "$LOOPKEEPER_USAGE_FILE"; echo '{"costUsd":0.1}' >> "$LOOPKEEPER_USAGE_FILE"`,
  });
  await box.run('loop-run a');
  expect(box.finished('a')).toMatchObject([{ realUsd: 0.1, cost: 'reported' }]);
});

describe.runIf(DATA)('real captures of Claude Code', () => {
  test('each is judged and priced as it should be', async () => {
    const folder = `${DATA}/captures/claude-code-2.1.358`;
    const captures = fs
      .readFileSync(`${folder}/index.jsonl`, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .filter(({ stdout }) => stdout);
    const healthy = ['success', 'tool-call', 'session-new', 'session-resume', 'json-schema'];
    const box = sandbox({ 'bin/claude': CLAUDE });
    for (const { stdout, args } of captures)
      await box.run('loop-run a --', ['sh', '-c', 'claude -p < "$0"', `${folder}/${stdout}`, args]);
    const runs = box.finished('a');
    expect(runs.map(({ status }, i) => `${captures[i].stdout} ${status}`)).toEqual(
      captures.map(({ name, stdout }) => `${stdout} ${healthy.includes(name) ? 'ok' : 'error'}`),
    );
    expect(runs[captures.findIndex(({ stdout }) => stdout === 'session-resume.json')].realUsd).toBe(0.0076);
  });
});
