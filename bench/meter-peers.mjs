// The two ends of the meter's benchmark, each a process of its own: `provider`, and the jobs `calls` and `download`.
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { json } from 'node:stream/consumers';

const [role, ...args] = process.argv.slice(2);

const event = (data) => `data: ${JSON.stringify({ model: 'gpt-4o-mini', ...data })}\n\n`;
const words = (content) => event({ choices: [{ index: 0, delta: { content }, finish_reason: null }] });
const usage = { prompt_tokens: 5000, completion_tokens: 20, total_tokens: 5020 };
const ENDING = `${event({ choices: [{ index: 0, delta: {}, finish_reason: 'stop' }] })}${event({ choices: [], usage })}data: [DONE]\n\n`;

const message = { role: 'assistant', content: 'word '.repeat(20) };
const WHOLE = JSON.stringify({ model: 'gpt-4o-mini', choices: [{ index: 0, message, finish_reason: 'stop' }], usage });

/** A call with a prompt of 20 kB. Gives how many bytes came back. */
async function call(base, headers, { megabytes, stream = true }) {
  const messages = [{ role: 'user', content: 'Sort these notes by their date. '.repeat(625) }];
  const body = {
    model: 'gpt-4o-mini',
    messages,
    ...(stream && { stream, stream_options: { include_usage: true } }),
    megabytes,
  };
  const reply = await fetch(`${base}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', authorization: 'Bearer made-up', ...headers },
    body: JSON.stringify(body),
  });
  if (!reply.ok) throw new Error(`${base} answered ${reply.status}: ${await reply.text()}`);
  let size = 0;
  for await (const chunk of reply.body) size += chunk.length;
  return size;
}

const ROLES = {
  provider() {
    const megabyte = words('x'.repeat(920)).repeat(1024);
    const server = http.createServer(async (request, response) => {
      const { megabytes = 0, stream } = await json(request);
      if (!stream) return response.writeHead(200, { 'content-type': 'application/json' }).end(WHOLE);
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      for (let i = 0; i < 20; i += 1) response.write(words('word '));
      for (let sent = 0; sent < megabytes * 2 ** 20; sent += megabyte.length)
        if (!response.write(megabyte)) await once(response, 'drain');
      response.end(ENDING);
    });
    server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}/v1`));
  },

  /** Prints the times of calls that take turns: direct, through the meter, and through Portkey's gateway. */
  async calls(kind, rounds, direct, gateway) {
    const ways = { direct: [direct], metered: [process.env.OPENAI_BASE_URL] };
    if (gateway) ways.gateway = [gateway, { 'x-portkey-provider': 'openai', 'x-portkey-custom-host': direct }];
    const times = Object.fromEntries(Object.keys(ways).map((way) => [way, []]));
    // Each way has a stretch to itself, so that what one does after its reply falls on its own next call.
    for (let round = -5; round < rounds; round += 1) {
      for (const [way, [base, headers]] of Object.entries(ways)) {
        for (let i = 0; i < 20; i += 1) {
          const began = performance.now();
          await call(base, headers, { stream: kind === 'streamed' });
          if (round >= 0) times[way].push(performance.now() - began);
        }
      }
    }
    console.log(JSON.stringify(times));
  },

  /** Prints the peak memory of the wrapper and of the meter, in MB. */
  async download(megabytes) {
    const size = await call(process.env.OPENAI_BASE_URL, {}, { megabytes: Number(megabytes) });
    const read = (pid, file) => fs.readFileSync(`/proc/${pid}/${file}`, 'utf8');
    const peak = (pid) => Number(/VmHWM:\s*(\d+)/.exec(read(pid, 'status'))[1]) / 1024;
    const children = read(process.ppid, `task/${process.ppid}/children`).trim().split(' ');
    const meter = children.find((pid) => read(pid, 'cmdline').includes('meter.cjs'));
    console.log(JSON.stringify({ size, wrapper: peak(process.ppid), meter: peak(meter) }));
  },
};

await ROLES[role](...args);
