// Who is pointed at the meter, and how. The agents here only say what they were started with.
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { envIn } from '../../support/metered.ts';
import { sandbox } from '../../support/sandbox.ts';

const METER = expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+\/\w{32}\/\w+/);
const BUDGET = { budget: { dailyUsd: 5 } };
const COPY = 'cat "$CODEX_HOME/config.toml" "$GEMINI_CLI_HOME/.gemini/settings.json" > copy 2>/dev/null';
const STAND_IN = `#!/bin/sh\n${COPY}\nenv -0 > seen.env\nprintf "%s\\0" "$@" > seen.args\n`;

async function started(script, { config = BUDGET, env, files } = {}) {
  const agents = Object.fromEntries(
    ['claude', 'codex', 'gemini', 'opencode', 'other'].map((name) => [`bin/${name}`, STAND_IN]),
  );
  const box = sandbox({
    'loopkeeper.yaml': JSON.stringify(config),
    'job.sh': `#!/bin/sh\n${script}\n`,
    ...agents,
    ...files,
  });
  const { stderr } = await box.run('loop-run a -- ./job.sh', { env });
  return {
    box,
    stderr,
    env: envIn(box.read('seen.env')),
    args: box.read('seen.args').split('\0').slice(0, -1),
    run: box.finished('a')[0],
  };
}

test.each([
  ['no limit of money', {}, false],
  ['a budget', BUDGET, true],
  ['a cap in defaults', { defaults: { dailyUsd: 1 } }, true],
  ['meter: true', { jobs: { a: { meter: true } } }, true],
  ['meter: false', { ...BUDGET, jobs: { a: { meter: false } } }, false],
  ['billing: none', { ...BUDGET, jobs: { a: { billing: 'none' } } }, false],
  ['billing: subscription', { ...BUDGET, jobs: { a: { billing: 'subscription' } } }, false],
])('with %s', async (_name, config, isMetered) => {
  const { env, box } = await started('other', { config });
  expect([env.ANTHROPIC_BASE_URL, env.OPENAI_BASE_URL]).toEqual(Array(2).fill(isMetered ? METER : undefined));
  expect(env.PATH === box.env.PATH).toBe(!isMetered);
});

test.each([
  ['a .env file names it', 'other', { files: { '.env.local': 'OPENAI_BASE_URL=https://gateway.example/v1' } }],
  ['the script has a fallback for it', `url=\${OPENAI_BASE_URL:-https://gateway.example/v1}; other`, {}],
  ["LangChain's variable is set in its place", 'other', { env: { OPENAI_API_BASE: 'https://gateway.example/v1' } }],
  ['the job uses Azure', 'other', { env: { AZURE_OPENAI_ENDPOINT: 'https://gateway.example' } }],
  ['it is handed to a container', 'false && docker run -e OPENAI_BASE_URL image; other', {}],
  ['the script sets a proxy', 'export HTTPS_PROXY=http://proxy.example; other', {}],
  ['the script names an authority', 'other --cacert ca.pem', {}],
  ['its path would be dropped', `other "new URL('/v1/responses', process.env.OPENAI_BASE_URL)"`, {}],
  ['the proxy is SOCKS', 'other', { env: { ALL_PROXY: 'socks5://proxy.example' } }],
])('a variable is left alone when %s', async (_name, script, options) => {
  expect((await started(script, options)).env.OPENAI_BASE_URL).toBeUndefined();
});

test('an agent gets its arguments, its streams and its exit code through the shim', async () => {
  const files = { 'bin/claude': `${STAND_IN}cat; exit 7\n` };
  const { args, run, box } = await started(`echo in | claude -p "it's \\$5" '' '*' > out`, { files });
  expect([args, run.exitCode, box.read('out')]).toEqual([['-p', "it's $5", '', '*'], 7, 'in\n']);
});

test('an agent that is not installed does not seem to be', async () => {
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify(BUDGET), 'bin/codex': STAND_IN });
  const { stdout } = await box.run('loop-run a --', ['sh', '-c', 'command -v opencode; command -v codex']);
  expect(stdout).toBe(`${box.at('state/agents/bin/codex/codex')}\n`);
});

test('an agent that a script has looked up is still found after a change of PATH', async () => {
  const { env } = await started('agent=$(command -v claude); PATH=/usr/bin:/bin; "$agent" -p x');
  expect(env.ANTHROPIC_BASE_URL).toEqual(METER);
});

test('Claude Code keeps what a base URL turns off, unless it had one', async () => {
  expect((await started('claude -p x')).env).toMatchObject({ ANTHROPIC_BASE_URL: METER, ENABLE_TOOL_SEARCH: 'true' });
  const { env } = await started('ANTHROPIC_BASE_URL=https://gateway.example/claude claude -p x');
  expect([env.ANTHROPIC_BASE_URL, env.ENABLE_TOOL_SEARCH]).toEqual([METER, undefined]);
  expect(env.ANTHROPIC_BASE_URL).toMatch(/\/claude$/);
});

test("Codex is routed by -c, or else by a copy of its config, and the user's own is untouched", async () => {
  const files = { '../.codex/config.toml': 'model = "mine"\n', '../.codex/auth.json': '{"OPENAI_API_KEY": "k"}' };
  const shimmed = await started('codex exec -c a=1 task', { files });
  expect(shimmed.args).toEqual([
    'exec',
    '-c',
    'a=1',
    '-c',
    expect.stringMatching(/^openai_base_url="http:\/\/127/),
    'task',
  ]);
  expect(shimmed.env.CODEX_HOME).toBeUndefined();

  const { env, box } = await started('./bin/codex exec task', { files });
  expect(box.exists(`${env.CODEX_HOME}/config.toml`), 'the copy outlives the run').toBe(false);
  expect(parse(box.read('copy'))).toEqual({ model: 'mine', openai_base_url: METER });
  expect(box.read(`${env.CODEX_HOME}/auth.json`)).toBe(files['../.codex/auth.json']);
  expect(box.read('../.codex/config.toml')).toBe('model = "mine"\n');
});

test('a login to Codex reaches its real folder, and a ChatGPT login is left alone', async () => {
  expect((await started('codex login; false && codex exec x')).env.CODEX_HOME).toBeUndefined();
  const { args, run } = await started('codex exec task', { files: { '../.codex/auth.json': '{"tokens": {}}' } });
  expect([args, run.billing, run.uncounted]).toEqual([['exec', 'task'], 'subscription', undefined]);
});

test('Gemini CLI is given the way to sign in that its base URL would take away', async () => {
  const { env, box } = await started('gemini -p x', {
    files: { '../.gemini/settings.json': '{"ui": {"theme": "x"}} // mine' },
  });
  expect(env.GOOGLE_GEMINI_BASE_URL).toEqual(METER);
  expect(JSON.parse(box.read('copy'))).toEqual({
    ui: { theme: 'x' },
    security: { auth: { selectedType: 'gemini-api-key' } },
  });
});

test("OpenCode's own providers are routed by a config laid over its own", async () => {
  const files = { 'opencode.json': '{"provider": {"house": {"options": {"baseURL": "https://gateway.example/v1"}}}}' };
  const { env } = await started('opencode run x', { files, env: { OPENCODE_CONFIG_CONTENT: '{"theme": "x"}' } });
  expect(JSON.parse(env.OPENCODE_CONFIG_CONTENT)).toEqual({
    theme: 'x',
    provider: { house: { options: { baseURL: METER } } },
  });
});

test.each([
  ['CLAUDE_CODE_USE_BEDROCK=1 claude -p x', {}, 'CLAUDE_CODE_USE_BEDROCK is set'],
  [
    'claude -p x',
    { '.claude/settings.json': '{"env": {"ANTHROPIC_BASE_URL": "https://gateway.example"}}' },
    'settings.json sets',
  ],
  ['gemini -s -p x', {}, 'its sandbox'],
  ['codex exec x', { '../.codex/config.toml': 'not = = toml' }, 'could not be read'],
  ['other https://api.openai.com/v1/responses', {}, 'api.openai.com runs past the meter'],
  ['export OPENAI_BASE_URL=https://gateway.example; other', {}, 'its script sets OPENAI_BASE_URL'],
  [
    '. ./.env.local; other',
    { '.env.local': 'OPENAI_BASE_URL=https://gateway.example' },
    'its script sets OPENAI_BASE_URL',
  ],
  ['false && docker run -e OPENAI_BASE_URL image; other', {}, 'could not safely be changed'],
])('"%s" runs, and is on record as not counted', async (script, files, cause) => {
  const { run } = await started(script, { files });
  expect(run).toMatchObject({ status: 'ok', cost: 'unknown', uncounted: expect.stringContaining(cause) });
});

test.each([
  'echo Summarise the docker and ssh logs; other "$OPENAI_BASE_URL/responses"',
  'export http_proxy= https_proxy=; other',
  'echo renew the key for api.openai.com; other https://api.openai.com/v1/models',
])('"%s" is metered, and in no doubt', async (script) => {
  const { env, run } = await started(script);
  expect([env.OPENAI_BASE_URL, run.uncounted]).toEqual([METER, undefined]);
});

test('a run that did not need its agent is not charged its hold', async () => {
  const { run } = await started('other; [ -s inbox ] || exit 0; claude -p x', {
    config: { jobs: { a: { maxRunUsd: 1 } } },
  });
  expect([run.status, run.realUsd, run.uncounted]).toEqual(['ok', undefined, undefined]);
});

test("Codex's arguments keep their bytes", async () => {
  const { box } = await started(`codex exec "$(printf 'caf\\351')"; tail -c 5 seen.args | od -An -tx1 > bytes`);
  expect(box.read('bytes').trim()).toBe('63 61 66 e9 00');
});
