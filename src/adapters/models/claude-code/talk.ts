// Tool use through Claude Code. Its own tools would read past our bounds and leave no record, so it gets none: each
// turn is one call that is shown the conversation and answers, as JSON, with the tools that it wants us to run.
import { isRecord, tryJson } from '../../../base/text.ts';
import type { Backend, ToolCall, Turn } from '../model.ts';

const TURN_SCHEMA = {
  type: 'object',
  properties: {
    text: { type: 'string', description: 'All that you have to say in this turn.' },
    calls: {
      type: 'array',
      description: 'The tools to run now. Empty when you have finished.',
      items: {
        type: 'object',
        properties: { name: { type: 'string' }, input: { type: 'string', description: 'A JSON object.' } },
        required: ['name', 'input'],
        additionalProperties: false,
      },
    },
  },
  required: ['text', 'calls'],
  additionalProperties: false,
};

const HOW =
  'The conversation so far follows, one JSON object a turn. Give your next turn. To use the tools listed here, ' +
  'name them in "calls"; their results come in the next turn.';

const shown = (turn: Turn): string => JSON.stringify({ ...turn, blocks: undefined });

export function talkThrough(ask: Backend['ask']): Backend['talk'] {
  return async ({ turns, tools, system, ...settings }) => {
    const reply = await ask({
      ...settings,
      system: `${system}\n\n${HOW}\n\n${tools.map((tool) => JSON.stringify(tool)).join('\n')}`,
      prompt: turns.map(shown).join('\n'),
      schema: TURN_SCHEMA,
    });
    if ('failure' in reply) return reply;
    const { answer, ...spent } = reply;
    if (!isRecord(answer) || typeof answer.text !== 'string' || !Array.isArray(answer.calls)) {
      return { ...spent, failure: 'its reply has no "text" and "calls"' };
    }
    const calls = answer.calls.filter(isRecord).map(
      ({ name, input }, i): ToolCall => ({
        id: `call_${turns.length}_${i}`,
        name: String(name),
        input: typeof input === 'string' ? tryJson(input || '{}') : input,
      }),
    );
    return { ...spent, answer: { role: 'model', text: answer.text, calls } };
  };
}
