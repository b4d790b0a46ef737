// A workspace with a scripted model: it takes its turns from a list, and grades as the test says.
import { KEY, messagesServer } from './messages-server.ts';
import { sandbox } from './sandbox.ts';

const pass = { passed: true, why: 'It holds.' };

export const PASSED = {
  criteria: pass,
  evidence: pass,
  coverage: pass,
  disposition: pass,
  reasoning: 'All is shown.',
  unmet: [],
};

export const missed = (...unmet) => ({
  ...PASSED,
  criteria: { passed: false, why: 'Not yet.' },
  reasoning: 'Short of it.',
  unmet,
});

export const call = (name, input = {}) => ({ calls: [[name, input]] });

export const report = (findings, notes = 'Nothing to carry.') => ({
  text: `## Findings\n\n${findings}\n\n## Updated notes\n\n${notes}`,
});

export const propose = (action) =>
  call('propose_action', { reason: 'It is needed.', effect: 'It is fixed.', ...action });

export const loopFile = (frontMatter = '') =>
  `---\ngoal: Keep the data in order.\nread: [data]\n${frontMatter}\n---\nLook at the data.\n`;

export const isGrading = (body) => body.output_config !== undefined;

/** The text of one request's last message, tool results included. */
export const lastWords = ({ messages }) =>
  [messages.at(-1).content]
    .flat()
    .map((block) => block.text ?? block.content ?? block)
    .join('\n');

export async function agentBox(files = {}, config = '') {
  const model = { turns: [], verdict: PASSED };
  const api = await messagesServer((body) => {
    if (isGrading(body)) return model.verdict.criteria ? { answer: model.verdict } : model.verdict;
    const next = model.turns.shift() ?? model.otherwise ?? { status: 418 };
    return typeof next === 'function' ? next(body) : next;
  });
  const box = sandbox({
    'loopkeeper.yaml': `model: { baseUrl: "${api.url}" }\nnotify: { command: cat >> told }\n${config}\n`,
    '.env': `ANTHROPIC_API_KEY=${KEY}\n`,
    'data/state.txt': 'cache: stale\n',
    ...files,
  });
  return {
    box,
    api,
    model,
    /** Runs a command while the model takes these turns. `heard` is what it was told before each of them. */
    async play(line, turns, ...rest) {
      const from = api.requests.length;
      model.turns = turns;
      const result = await box.run(line, ...rest);
      const requests = api.requests.slice(from);
      return Object.assign(result, { requests, heard: requests.filter((body) => !isGrading(body)).map(lastWords) });
    },
  };
}
