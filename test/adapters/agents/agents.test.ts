// One suite for every agent, over what the real ones printed.
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { AGENTS } from '../../../src/adapters/agents/agents.ts';
import { outlineOf } from '../../../src/adapters/agents/command.ts';
import { outputReader } from '../../../src/adapters/agents/output.ts';
import { DATA, sandbox } from '../../support/sandbox.ts';

/** For each agent: how a script starts it, its captures, and a run of it in the fewest events that say it all. */
const CASES = {
  claude: {
    line: 'claude -p "Do it"',
    folder: 'claude-code',
    events: [
      {
        ...{ type: 'result', result: 'Done.', total_cost_usd: 0.1, session_id: 's' },
        usage: { input_tokens: 70, cache_read_input_tokens: 30, output_tokens: 20 },
      },
    ],
    failure: { type: 'result', is_error: true, result: 'No credit' },
  },
  codex: {
    line: 'codex exec "Do it"',
    folder: 'codex',
    events: [
      { type: 'thread.started', thread_id: 's' },
      { type: 'item.completed', item: { type: 'agent_message', text: 'Done.' } },
      { type: 'turn.completed', usage: { input_tokens: 100, cached_input_tokens: 30, output_tokens: 20 } },
    ],
    failure: { type: 'turn.failed', error: { message: 'No credit' } },
  },
  gemini: {
    line: 'gemini -p "Do it"',
    folder: 'gemini-cli',
    events: [
      {
        session_id: 's',
        response: 'Done.',
        stats: { models: { m: { tokens: { prompt: 100, cached: 30, candidates: 15, thoughts: 5 } } } },
      },
    ],
    failure: { session_id: 's', error: { message: 'No credit', code: 402 } },
  },
  opencode: {
    line: 'opencode run "Do it"',
    folder: 'opencode',
    events: [
      { type: 'text', sessionID: 's', part: { text: 'Done.' } },
      {
        type: 'step_finish',
        sessionID: 's',
        part: { cost: 0.1, tokens: { input: 70, output: 15, reasoning: 5, cache: { read: 30 } } },
      },
    ],
    failure: { type: 'error', sessionID: 's', error: { data: { message: 'No credit' } } },
  },
};

function reportsIn(...streams) {
  const reader = outputReader();
  for (const [i, text] of streams.entries()) reader.lines(Buffer.from(text), i + 1);
  return reader.reports();
}

describe.each(AGENTS.map((agent) => [agent.name, agent, CASES[agent.program]]))(
  '%s',
  (_name, agent, { line, folder, events, failure }) => {
    test.each([
      ['a line each', (event) => JSON.stringify(event)],
      ['through jq', (event) => JSON.stringify(event, null, 2)],
      ['with CRLF and a time in front', (event) => `12:00:01 ${JSON.stringify(event)}\r`],
    ])('its usage and result are read: %s', (_how, print) => {
      expect(reportsIn(`Starting\n${events.map(print).join('\n')}\n`)).toMatchObject([
        { agent, session: 's', result: 'Done.', usage: [{ inputTokens: 70, cacheReadTokens: 30, outputTokens: 20 }] },
      ]);
    });

    test('its error is read', () => {
      expect(reportsIn(JSON.stringify(failure))).toMatchObject([{ agent, failure: `${agent.name}: No credit` }]);
    });

    test('it is found in a command or a script, and not in a comment or a path', () => {
      const box = sandbox({
        'work.sh': `#!/bin/sh\ncd /tmp && timeout 60 ${line} | tee out\n`,
        'quiet.sh': `#!/bin/sh\n# ${line}\nmake\n`,
      });
      const found = (command) => outlineOf(command, box.home, box.env).agents;
      for (const command of [line, ['sh', '-c', line], './work.sh', 'bash work.sh'])
        expect(found(command)).toEqual([agent]);
      for (const command of ['./quiet.sh', `du -s ~/.${agent.program} -p`, `${agent.program} --version`])
        expect(found(command)).toEqual([]);
    });

    describe.runIf(DATA)('captures', () => {
      const root = `${DATA}/captures/agent-clis/${folder}`;
      const read = (name, file) => fs.readFileSync(`${root}/${name}/${file}`, 'utf8');
      const all = (DATA ? fs.readdirSync(root) : []).map((name) => [name, JSON.parse(read(name, 'meta.json'))]);
      const sum = (reports, key) => reports.flatMap(({ usage }) => usage).reduce((n, used) => n + (used[key] ?? 0), 0);

      test.each(all.filter(([name, { exitCode }]) => exitCode === 0 && !name.endsWith('-text')))(
        '%s has what was billed',
        (name, meta) => {
          const reports = reportsIn(read(name, 'stdout'), read(name, 'stderr'));
          // OpenCode reports nothing of the call that titles its session.
          const calls = meta.billedRequests - Number(agent.program === 'opencode');
          const { input, cached, output } = meta.usagePerBilledRequest;
          expect(reports).toMatchObject([{ agent, result: expect.stringMatching(/\w/), partial: false }]);
          expect(reports[0].failure).toBeUndefined();
          expect(['inputTokens', 'cacheReadTokens', 'outputTokens'].map((key) => sum(reports, key))).toEqual(
            [input, cached, output].map((n) => n * calls),
          );
        },
      );

      test.each(all.filter(([name]) => /^(?:tool-)?40[023]-/.test(name)))(
        '%s is recorded with its real error',
        async (name, meta) => {
          const replay = `#!/bin/sh\ncat '${root}/${name}/stdout'; cat '${root}/${name}/stderr' >&2; exit ${meta.exitCode}\n`;
          const box = sandbox({ [`bin/${agent.program}`]: replay });
          await box.run('loop-run a --', ['sh', '-c', line]);
          expect(box.finished('a')).toMatchObject([
            { status: 'error', error: expect.stringMatching(/budget exhausted/i) },
          ]);
        },
      );

      test.each(all.filter(([name]) => /^(?:sigterm|stall)-/.test(name)))(
        '%s is not taken for a whole report',
        (name) => {
          expect(reportsIn(read(name, 'stdout'), read(name, 'stderr')).filter(({ partial }) => !partial)).toEqual([]);
        },
      );
    });
  },
);
