import { expect, test } from 'vitest';
import { checkJobs } from '../../../src/app/doctor/jobs.ts';
import { cronbox } from '../../support/cron.ts';

const SHELL = Object.fromEntries(
  ['ANTHROPIC_API_KEY', 'OPENAI_API_KEY', 'GEMINI_API_KEY', 'ACME_TOKEN'].map((name) => [
    name,
    `made-up-${name.length}`,
  ]),
);
const CLAUDE = 'claude -p "Summarise my notes"';
const KEY = 'ANTHROPIC_API_KEY';
const sh = (text) => ({ 'job.sh': `#!/bin/sh\n${text}\n` });

/** The keys that doctor says the job has only from the shell. */
async function onlyInShell(command, files = {}, settings = {}, shell = SHELL) {
  const config = JSON.stringify({ jobs: { a: { schedule: '@daily', command, ...settings } } });
  const box = cronbox({ 'loopkeeper.yaml': config, ...files });
  const store = await box.store({ dryRun: true });
  const findings = await checkJobs({ ...store, env: { ...box.env, ...shell } });
  return findings.flatMap(({ message }) => /gets (\w+) from this shell/.exec(message)?.[1] ?? []);
}

test.each([
  [CLAUDE, {}, KEY],
  ['codex exec hi', {}, 'OPENAI_API_KEY'],
  ['gemini -p hi', {}, 'GEMINI_API_KEY'],
  [
    'opencode run -m openai/gpt hi',
    { '../.local/share/opencode/auth.json': '{"anthropic":{"type":"oauth"}}' },
    'OPENAI_API_KEY',
  ],
  ['claude --bare -p hi', { '../.claude/.credentials.json': '{"claudeAiOauth":{"accessToken":"x"}}' }, KEY],
  [
    'codex exec hi',
    {
      '../.codex/auth.json': '{"tokens":{}}',
      '../.codex/config.toml': 'model_provider = "acme"\n[model_providers.acme]\nenv_key = "ACME_TOKEN"\n',
    },
    'ACME_TOKEN',
  ],
  ['./job.sh', sh(`: "\${${KEY}:?}"\nexport ${KEY}="$${KEY}"\ntimeout 60 claude -p hi`), KEY],
  ['./job.sh', { ...sh('python3 ask.py'), 'ask.py': 'import anthropic\nanthropic.Anthropic()\n' }, KEY],
  ['python3 ask.py', { 'ask.py': `import anthropic\n${KEY} = os.environ["${KEY}"]\n` }, KEY],
  ['python3 ask.py', { 'ask.py': 'import openai\nopenai.OpenAI(api_key=os.getenv("ACME_TOKEN"))\n' }, 'ACME_TOKEN'],
  ['python3 ask.py', { 'ask.py': 'from google import genai\n' }, 'GEMINI_API_KEY'],
  ['python3 ask.py', { 'ask.py': 'from claude_agent_sdk import query\n' }, KEY],
  [
    'node ask.js',
    { 'ask.js': "import OpenAI from 'openai';\nconst { env } = process.env;\n", '.env': 'OPENAI_API_KEY=x' },
    'OPENAI_API_KEY',
  ],
  ['curl -H "x-key: $ACME_TOKEN" example.com', {}, 'ACME_TOKEN'],
  [`. ~/.bashrc; ${CLAUDE}`, { '../.bashrc': `case $- in\n*i*) ;;\n*) return;;\nesac\nexport ${KEY}=x\n` }, KEY],
])('%s with %j needs %s', async (command, files, key) => expect(await onlyInShell(command, files)).toEqual([key]));

test.each([
  [CLAUDE, { '../.claude/.credentials.json': '{"claudeAiOauth":{"accessToken":"x"}}' }],
  [CLAUDE, { '../.claude/settings.json': '{"apiKeyHelper":"pass key"}' }],
  [CLAUDE, { '.env': `${KEY}=x` }, { secrets: [KEY] }],
  [CLAUDE, { '.env': 'CLAUDE_CODE_OAUTH_TOKEN=x' }, { secrets: ['CLAUDE_CODE_OAUTH_TOKEN'] }],
  [CLAUDE, {}, { schedule: undefined }],
  ['codex exec hi', { '../.codex/auth.json': '{"auth_mode":"apikey","OPENAI_API_KEY":"x"}' }],
  ['gemini -p hi', { '../.gemini/oauth_creds.json': '{}' }],
  ['gemini -p hi', { '../.gemini/.env': 'GEMINI_API_KEY=x' }],
  ['opencode run hi', { '../.local/share/opencode/auth.json': '{"anthropic":{"type":"oauth"}}' }],
  ['./job.sh', sh(`export ${KEY}=$(pass key)\nclaude -p hi`)],
  ['./job.sh', { ...sh('. "$HOME/keys"\nclaude -p hi'), '../keys': `export ${KEY}=x\n` }],
  [`bash -lc '${CLAUDE}'`, { '../.profile': '. ~/keys\n', '../keys': `export ${KEY}=x\n` }],
  ['python3 ask.py', { 'ask.py': 'import anthropic, dotenv\ndotenv.load_dotenv()\n', '.env': `${KEY} = x` }],
  ['python3 ask.py', { 'ask.py': 'import openai\nopenai.OpenAI(api_key="local")\n' }],
  ['grep claude notes', {}],
])('%s with %j needs nothing', async (command, files, settings = {}) =>
  expect(await onlyInShell(command, files, settings)).toEqual([]),
);

test('a shell that has no key gives no warning', async () => expect(await onlyInShell(CLAUDE, {}, {}, {})).toEqual([]));

test('what doctor says to do makes the job work under cron, and it never shows the key', async () => {
  const config = JSON.stringify({ jobs: { digest: { schedule: '* * * * *', command: CLAUDE } } });
  const box = cronbox({ 'loopkeeper.yaml': config, 'bin/claude': `#!/bin/sh\ntest -n "$${KEY}"\n` });
  const doctor = async () => (await box.run('loopkeeper doctor', { env: SHELL })).stdout;
  await box.run('loopkeeper crontab --install');
  const said = await doctor();
  expect(said).toMatch(new RegExp(`digest: Claude Code gets ${KEY} from this shell`));
  expect(said).not.toContain(SHELL[KEY]);
  box.write('.env', `${KEY}=${SHELL[KEY]}\n`);
  await box.shell(/loopkeeper config set jobs\.JOB.*/.exec(said)[0].replace('JOB', 'digest'));
  expect(await doctor()).not.toContain('from this shell');
  expect(box.fire('.cjs digest').code).toBe(0);
});

test('an imported job whose script has come to edit the crontab is pointed out', async () => {
  const box = cronbox({ '../once.sh': '#!/bin/sh\ntrue\n' }, '@daily ./once.sh\n');
  await box.run('loopkeeper import crontab --yes');
  box.append('../once.sh', 'crontab -r\n');
  expect((await box.run('loopkeeper doctor')).stdout).toMatch(/warning .*once: it was imported, and edits the crontab/);
});
