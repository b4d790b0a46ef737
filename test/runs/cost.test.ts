import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { DATA, sandbox, until } from '../support/sandbox.ts';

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
const prints = (box, input) => box.run('loop-run a -- cat', { input });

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
  for (const name of ['a', 'plan', 'plan', 'a']) await box.run(`loop-run ${name} -- cat`, { input: jsonl(result()) });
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
  expect((await box.run('loopkeeper runs')).stdout).toMatch(/ok .* unknown/);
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
  const box = sandbox();
  await box.shell('loop-run outer -- loop-run inner -- cat', { input: jsonl(result()) });
  expect((await box.run('schedule-gate a')).json.spend.spentUsd).toBe(0.25);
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
    const box = sandbox();
    for (const { stdout, args } of captures)
      await box.run('loop-run a --', ['sh', '-c', 'cat "$0"', `${folder}/${stdout}`, args]);
    const runs = box.finished('a');
    expect(runs.map(({ status }, i) => `${captures[i].stdout} ${status}`)).toEqual(
      captures.map(({ name, stdout }) => `${stdout} ${healthy.includes(name) ? 'ok' : 'error'}`),
    );
    expect(runs[captures.findIndex(({ stdout }) => stdout === 'session-resume.json')].realUsd).toBe(0.0076);
  });
});
