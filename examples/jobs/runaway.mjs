// An agent that never decides that it is done. It knows nothing of loopkeeper, and exits 0 whatever happens.
const messages = [{ role: 'user', content: 'Keep improving this.' }];

for (let turn = 1; ; turn += 1) {
  const reply = await fetch(`${process.env.ANTHROPIC_BASE_URL}/v1/messages`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'x-api-key': 'made-up' },
    body: JSON.stringify({ model: 'stand-in-model', max_tokens: 64_000, messages }),
  });
  const { content, usage, error } = await reply.json();
  console.log(`turn ${turn}: ${error?.message ?? `${usage.input_tokens} tokens in, ${usage.output_tokens} out`}`);
  if (error) break;
  messages.push({ role: 'assistant', content }, { role: 'user', content: 'Go on.' });
}
