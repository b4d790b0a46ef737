// A stand-in for a model provider, on loopback. It prints its address, and stops when its input ends.
import http from 'node:http';
import { text } from 'node:stream/consumers';

const server = http.createServer(async (request, response) => {
  const body = await text(request);
  const { model, max_tokens: most } = JSON.parse(body);
  const usage = { input_tokens: Math.ceil(body.length / 4), output_tokens: Math.min(most, 3000) };
  const content = [{ type: 'text', text: 'And '.repeat(usage.output_tokens) }];
  const stop_reason = most < 3000 ? 'max_tokens' : 'end_turn';
  response.writeHead(200, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ type: 'message', role: 'assistant', model, content, stop_reason, usage }));
});

server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
process.stdin.resume().on('end', () => process.exit());
