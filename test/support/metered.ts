// A metered job that waits, while the test makes its calls for it with the job's own environment.
import fs from 'node:fs';
import { MODEL, PRICE, startProvider } from './provider.ts';
import { sandbox, until } from './sandbox.ts';

export const APIS = ['messages', 'chat', 'responses', 'gemini'];

const WAITS = `env -0 > "$LOOPKEEPER_JOB.part"; mv "$LOOPKEEPER_JOB.part" "$LOOPKEEPER_JOB.env"
while [ ! -e "$LOOPKEEPER_JOB.done" ] && [ -e "$LOOPKEEPER_JOB.env" ]; do sleep 0.05; done`;

export const envIn = (text) => Object.fromEntries(text.split('\0').map((pair) => pair.split(/=(.*)/s, 2)));

/** The address and body of a call, as the provider's SDK would make it. */
export function requestFor(env, api, { stream, cap, model = MODEL, text = 'Sort the notes. '.repeat(200), more } = {}) {
  const messages = [{ role: 'user', content: text }];
  const method = stream ? 'streamGenerateContent?alt=sse' : 'generateContent';
  const [url, body] = {
    messages: [`${env.ANTHROPIC_BASE_URL}/v1/messages`, { model, max_tokens: cap ?? 64_000, stream, messages }],
    chat: [`${env.OPENAI_BASE_URL}/chat/completions`, { model, max_completion_tokens: cap, stream, messages }],
    responses: [`${env.OPENAI_BASE_URL}/responses`, { model, max_output_tokens: cap, stream, input: text }],
    gemini: [
      `${env.GOOGLE_GEMINI_BASE_URL}/v1beta/models/${model}:${method}`,
      { contents: [{ parts: [{ text }] }], ...(cap && { generationConfig: { maxOutputTokens: cap } }) },
    ],
  }[api];
  return [url, JSON.stringify({ ...body, ...more })];
}

export function post(url, body, { headers = { authorization: 'Bearer sk-made-up' }, signal } = {}) {
  if (new URL(url).hostname !== '127.0.0.1') throw new Error(`${url} is not on loopback`);
  return fetch(url, { method: 'POST', headers: { 'content-type': 'application/json', ...headers }, body, signal });
}

/** `job` is the settings of the job `a`, and `config` the rest. `provider` is the provider's options. */
export async function meteredWorld({
  job = {},
  config = { budget: { dailyUsd: 100 } },
  provider: options,
  files,
} = {}) {
  const provider = await startProvider(options);
  const box = sandbox(files);
  const configure = (top) =>
    box.write('loopkeeper.yaml', JSON.stringify({ prices: { [MODEL]: PRICE }, jobs: { a: job }, ...top }));
  configure(config);

  /** `after` is shell text for the job to end with. */
  async function start(name = 'a', { env: given = provider.env, after = '' } = {}) {
    for (const suffix of ['env', 'done']) box.remove(`${name}.${suffix}`);
    const running = box.run(`loop-run ${name} --`, ['sh', '-c', `${WAITS}\n${after}`], { env: given });
    await until(() => box.exists(`${name}.env`));
    const env = envIn(box.read(`${name}.env`));
    const open = (api, asked = {}) => post(...requestFor(env, api, asked), asked);
    return {
      env,
      running,
      open,
      async call(api, asked) {
        const reply = await open(api, asked);
        return { status: reply.status, headers: reply.headers, text: await reply.text() };
      },
      async finish() {
        fs.writeFileSync(box.at(`${name}.done`), '');
        return { ...(await running), run: box.finished(name).at(-1) };
      },
    };
  }

  return {
    box,
    provider,
    configure,
    start,
    calls: () => box.ledger('runs', { type: 'call.finished' }),
    counted: (key = 'realUsd') => box.ledger('runs').reduce((sum, line) => sum + (line[key] ?? 0), 0),
  };
}

/** Has the provider answer every request with this. */
export const answering =
  (status, body, headers = {}) =>
  (_request, response) => {
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
    return true;
  };

/** The first event of a Messages stream, which has the prompt's tokens and nothing of the reply's. */
export const OPENING = `event: message_start\ndata: ${JSON.stringify({
  type: 'message_start',
  message: { model: MODEL, usage: { input_tokens: 1000, output_tokens: 1 } },
})}\n\n`;

/** Has the provider begin a stream and leave it open. The responses are put in `streams`. */
export const stalling =
  (streams = []) =>
  (_request, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(OPENING);
    streams.push(response);
    return true;
  };
