// The tool loop that people write with an SDK: `sdk-agent.cjs KIND MODEL`. It knows nothing of cost or of loopkeeper.
const [kind, model] = process.argv.slice(2);

// The checkout has an Anthropic SDK of its own, which a plain require would find first.
const load = (name) => require(require.resolve(name, { paths: [process.env.NODE_PATH] }));

const tool = { name: 'take_step', description: 'Takes the next step.' };
const parameters = { type: 'object', properties: { step: { type: 'integer' } } };
const messages = [{ role: 'user', content: 'Do the work.' }];
const takeStep = ({ step }) => `step ${step}`;

const loops = {
  async 'anthropic-sdk'() {
    const client = new (load('@anthropic-ai/sdk').Anthropic)();
    const tools = [{ ...tool, input_schema: parameters }];
    for (;;) {
      const { content } = await client.messages.create({ model, max_tokens: 4096, tools, messages });
      const call = content.find(({ type }) => type === 'tool_use');
      if (!call) return content[0].text;
      const result = { type: 'tool_result', tool_use_id: call.id, content: takeStep(call.input) };
      messages.push({ role: 'assistant', content }, { role: 'user', content: [result] });
    }
  },

  // It does not ask for usage, so the stream has none unless the meter asks.
  async 'openai-sdk-chat'() {
    const client = new (load('openai').OpenAI)();
    const tools = [{ type: 'function', function: { ...tool, parameters } }];
    for (;;) {
      const { message } = (await client.chat.completions.stream({ model, tools, messages }).finalChatCompletion())
        .choices[0];
      const call = message.tool_calls?.[0];
      if (!call) return message.content;
      messages.push(message, {
        role: 'tool',
        tool_call_id: call.id,
        content: takeStep(JSON.parse(call.function.arguments)),
      });
    }
  },

  async 'openai-sdk-responses'() {
    const client = new (load('openai').OpenAI)();
    const tools = [{ type: 'function', ...tool, parameters }];
    for (;;) {
      const response = await client.responses.create({ model, tools, input: messages });
      const call = response.output.find(({ type }) => type === 'function_call');
      if (!call) return response.output_text;
      messages.push(call, {
        type: 'function_call_output',
        call_id: call.call_id,
        output: takeStep(JSON.parse(call.arguments)),
      });
    }
  },
};

loops[kind]().then(console.log);
