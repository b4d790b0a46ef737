// Calls that do not end well, and processes that do not end when they should.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { liveProcesses } from '../../../src/base/processes/processes.ts';
import { answering, meteredWorld, OPENING, post, requestFor, stalling } from '../../support/metered.ts';
import { binary, isRunning, until } from '../../support/sandbox.ts';

const holdOf = (box) => box.ledger('runs', { type: 'call.started' })[0].heldUsd;
const meterOf = ({ child }) => liveProcesses().find(({ parent, name }) => parent === child.pid && name !== 'sh')?.pid;

test('a reply that the provider breaks off is charged what was seen, and breaks off for the job', async () => {
  const streams = [];
  const { start, calls } = await meteredWorld({ provider: { handle: stalling(streams) } });
  const job = await start();
  const reader = (await job.open('messages', { stream: true })).body.getReader();
  await reader.read();
  streams[0].destroy();
  await expect(reader.read()).rejects.toThrow();
  await job.finish();
  expect(calls()).toMatchObject([{ status: 'error', cost: 'seen', realUsd: 0.003015 }]);
});

test('a reply that the job leaves is charged its hold, and the provider is hung up on', async () => {
  const streams = [];
  const { start, calls, box } = await meteredWorld({ provider: { handle: stalling(streams) } });
  const job = await start();
  await (await job.open('messages', { stream: true })).body.cancel();
  await until(() => streams[0].destroyed);
  await job.finish();
  expect(calls()).toMatchObject([{ status: 'error', cost: 'held', realUsd: holdOf(box) }]);
});

test('an error in place of a stream costs nothing, and an answer with no usage costs its hold', async () => {
  const { start, calls, provider, box } = await meteredWorld();
  const job = await start();
  for (const text of [
    'data: {"type":"message_stop"}\n\n',
    'event: error\ndata: {"error":{"message":"Overloaded"}}\n\n',
  ]) {
    provider.options.handle = (_request, response) => Boolean(response.end(text));
    expect((await job.call('messages', { stream: true })).text).toBe(text);
  }
  await job.finish();
  expect(calls()).toMatchObject([
    { cost: 'held', realUsd: holdOf(box) },
    { status: 'error', error: 'its reply ended in an error', realUsd: 0 },
  ]);
});

test('an event too long to read passes whole, and the usage after it is still read', async () => {
  const text = `${OPENING}data: ${'x'.repeat(34 << 20)}\n\ndata: {"type":"message_delta","usage":{"output_tokens":1000}}\n\n`;
  const { start, calls } = await meteredWorld({
    provider: { handle: (_request, response) => Boolean(response.end(text)) },
  });
  const job = await start();
  expect((await job.call('messages', { stream: true })).text.length).toBe(text.length);
  await job.finish();
  expect(calls()).toMatchObject([{ cost: 'reported', realUsd: 0.018 }]);
});

test.each(['the wrapper', 'the meter', 'both'])(
  'after kill -9 of %s, an open call is charged its hold, once',
  async (who) => {
    const { start, calls, box } = await meteredWorld({ provider: { handle: stalling() } });
    const job = await start();
    const reply = await job.open('messages', { stream: true });
    const meter = meterOf(job.running);
    if (who !== 'the wrapper') process.kill(meter, 'SIGKILL');
    if (who !== 'the meter') job.running.child.kill('SIGKILL');
    await expect(reply.text()).rejects.toThrow();
    await until(() => !isRunning(meter));
    await job.finish();
    await until(async () => (await box.run('schedule-gate a')).json.spend.heldUsd === 0);
    expect(calls()).toMatchObject([{ cost: 'held', realUsd: holdOf(box) }]);
    expect(fs.readdirSync(box.at('state/locks'))).toEqual(['a.lock']);
  },
);

test('a meter that has died is started again for the next call', async () => {
  const { start, counted, provider } = await meteredWorld();
  const job = await start();
  await job.call('chat');
  await until(counted);
  const meter = meterOf(job.running);
  process.kill(meter, 'SIGKILL');
  await until(async () => (await job.call('chat').catch(() => ({}))).status === 200);
  await job.finish();
  expect(counted()).toBeCloseTo(provider.bill.usd, 5);
});

test('what a job leaves running keeps a meter, which goes when that does', async () => {
  const { start, counted, provider, box } = await meteredWorld({ job: { keepLeftovers: true, maxRunUsd: 0.05 } });
  const job = await start('a', { after: 'nohup sh -c "while [ -e a.env ]; do sleep 0.05; done" >/dev/null 2>&1 &' });
  expect((await job.finish()).run.status).toBe('ok');
  expect((await job.call('chat')).status).toBe(200);
  while ((await job.call('chat')).status === 200);
  expect(provider.bill.usd).toBeLessThanOrEqual(0.05);
  expect(counted()).toBeCloseTo(provider.bill.usd, 5);
  box.remove('a.env');
  await until(() =>
    fetch(job.env.OPENAI_BASE_URL).then(
      () => false,
      () => true,
    ),
  );
});

test('when the record cannot be written, calls are refused and the rest of the job goes on', async () => {
  const { start, provider, box } = await meteredWorld();
  const job = await start('a', { after: 'echo the rest' });
  const ledger = box.at('state/runs.jsonl');
  fs.renameSync(ledger, `${ledger}.away`);
  fs.mkdirSync(ledger);
  expect(await job.call('chat')).toMatchObject({ status: 400, text: expect.stringContaining('could not be recorded') });
  fs.rmdirSync(ledger);
  fs.renameSync(`${ledger}.away`, ledger);
  expect(await job.finish()).toMatchObject({ code: 1, stdout: 'the rest\n', run: { status: 'error' } });
  expect(provider.requests).toEqual([]);
});

test('a cost that the job prints as well is counted once', async () => {
  const { start, counted, provider } = await meteredWorld({ job: { billing: 'api' } });
  const job = await start('a', { after: 'cat reply.json > "$LOOPKEEPER_USAGE_FILE"; cat result.json' });
  const { text } = await job.call('messages');
  const { usage } = JSON.parse(text);
  fs.writeFileSync(`${job.env.LOOPKEEPER_HOME}/reply.json`, text);
  const result = { type: 'result', result: 'Done.', total_cost_usd: 0.9, usage, session_id: 's' };
  fs.writeFileSync(`${job.env.LOOPKEEPER_HOME}/result.json`, `${JSON.stringify(result)}\n`);
  await job.finish();
  expect(counted()).toBeCloseTo(provider.bill.usd, 5);
});

test("a job inside another is counted once, and meets the outer job's cap", async () => {
  const { box, provider, counted, calls } = await meteredWorld({ job: { maxRunUsd: 0.05 }, config: {} });
  const inner = [process.execPath, binary('loop-run'), 'inner', '--', 'sh', '-c'];
  const script = 'echo "$OPENAI_BASE_URL" > part; mv part url; while [ -e url ]; do sleep 0.05; done';
  const running = box.run('loop-run a --', [...inner, script], { env: provider.env });
  await until(() => box.exists('url'));
  const call = () =>
    post(...requestFor({ OPENAI_BASE_URL: box.read('url').trim() }, 'chat')).then((reply) => reply.text());
  await until(async () => (await call()).includes('the maxRunUsd of a'));
  box.remove('url');
  await running;
  expect(new Set(calls().map(({ job }) => job))).toEqual(new Set(['inner']));
  expect(provider.bill.usd).toBeLessThanOrEqual(0.05);
  expect(counted()).toBeCloseTo(provider.bill.usd, 5);
});

test('a job makes up for a call that the meter cannot price by reporting its cost', async () => {
  const { start, counted, provider, box } = await meteredWorld();
  const job = await start('a', { after: `echo '{"model": "painter", "costUsd": 0.01}' > "$LOOPKEEPER_USAGE_FILE"` });
  await job.call('chat');
  provider.options.handle = (_request, response) => Boolean(response.end('{}'));
  await (await post(`${job.env.OPENAI_BASE_URL}/images/generations`, '{}')).text();
  expect((await job.finish()).stderr).toBe('');
  expect(counted()).toBeCloseTo(provider.bill.usd + 0.01, 5);
  expect((await box.run('loopkeeper status --json')).json.uncounted).toEqual([]);
});

test('a record is matched to the calls by the whole name of the model that was asked for or that answered', async () => {
  const records = ['alias', 'mock-model-transcribe'].map((model) => `{"model": "${model}", "costUsd": 0.01}`);
  const { start, counted, provider } = await meteredWorld();
  const usage = { prompt_tokens: 0, completion_tokens: 1000 };
  provider.options.handle = answering(200, { model: 'mock-model', usage });
  const job = await start('a', { after: `printf '%s\\n' '${records.join("' '")}' > "$LOOPKEEPER_USAGE_FILE"` });
  await job.call('chat', { model: 'alias' });
  await job.finish();
  expect(counted()).toBeCloseTo(0.015 + 0.01, 6);
});

test('embeddings are counted, and an error after some of a reply is not free and is not stored', async () => {
  const { start, calls, provider, box } = await meteredWorld();
  const job = await start();
  provider.options.handle = answering(200, { data: [], usage: { prompt_tokens: 1000 } });
  await (await post(`${job.env.OPENAI_BASE_URL}/embeddings`, '{"model": "mock-model"}')).text();
  provider.options.handle = (_request, response) =>
    Boolean(response.end('data: {"choices":[{}]}\n\ndata: {"error":"private-words"}\n\n'));
  await job.call('chat', { stream: true });
  await job.finish();
  expect(calls()).toMatchObject([{ realUsd: 0.003 }, { status: 'error', cost: 'held' }]);
  expect(box.read('state/runs.jsonl')).not.toContain('private-words');
});
