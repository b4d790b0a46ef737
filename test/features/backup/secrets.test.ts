import fs from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { secretFinder } from '../../../src/features/backup/find-secrets.ts';
import { withBrain } from '../../../src/features/memory/brain/open.ts';
import { archiveOldLines } from '../../../src/features/proofs/archive.ts';
import { alertsOf, backUp, bringBack, git, TO_FOLDER, TO_GIT, upkeep, withRemote } from '../../support/backups.ts';
import { parseConfig } from '../../support/features.ts';
import { RUNS } from '../../support/ledgers.ts';
import { sandbox } from '../../support/sandbox.ts';

const onRemote = (box) => git(box, 'cat-file', '--batch-all-objects', '--batch');

const SETTINGS = [
  '/srv/website',
  '~/work/Q3 plans',
  'db1.example.org',
  'owner@example.org',
  'https://api.example.org/v1',
  'claude-sonnet-4-5-20250929',
  'eu-west-1',
  '192.168.1.20:5432',
  'me@db1.example.org:/backups',
  'Acme Widgets Ltd',
  '1234567890',
  'America/New_York',
  'acme/web-site',
  'a@example.org, b@example.org',
  'postgres://app@db1/shop',
  '0 7 * * 1-5',
];
const SECRETS = [
  'dotenv4value9',
  'Xy_9[2]<q>77abc',
  'hunter2024',
  'Summer-2024!',
  'xKqPzRtVwLmN',
  '0f8fad5b-d9cb-469f-a165-70867728950e',
  'https://example.org/h/8fK2mQ9xT4',
  'postgres://app:swordfish@db1/shop',
  '/JalrXUtnFEMI/K7MDENG+bPxRfiCY',
  'a1b2-c3d4-e5f6-g7h8',
];

test('of the values in .env whose names say nothing, settings pass and the rest are secrets', async () => {
  const values = [...SETTINGS, ...SECRETS];
  const box = sandbox({ '.env': values.map((value, i) => `V${i}='${value}'\n`).join('') });
  const { inText } = secretFinder(await box.store());
  expect(values.filter((value) => inText(`Use ${value} for that.`))).toEqual(SECRETS);
  expect(inText('It is swordfish.')).toBe(true);
});

test.each(['utf8', 'utf16le'])(
  'a value is a secret by its name or its use, in a .env saved as %s',
  async (encoding) => {
    const env =
      '\ufeffDB_PASSWORD=correct-horse-battery\r\nexport A_TOKEN="hunter2"\r\nSHOP=open-sesame-now\r\nOUT=https://ntfy.invalid/my-topic\r\nSSH_KEY=~/work/deploy\r\n';
    const box = sandbox({
      '.env': Buffer.from(env, encoding),
      'loopkeeper.yaml': 'notify: { webhook: $OUT }\njobs: { a: { secrets: [SHOP] } }',
    });
    const secrets = ['correct-horse-battery', 'hunter2', 'open-sesame-now', 'https://ntfy.invalid/my-topic'];
    expect([...secrets, '~/work/deploy'].filter(secretFinder(await box.store()).inText)).toEqual(secrets);
  },
);

test('prose, code and placeholders are told from credentials', async () => {
  const ordinary = [
    'Bearer certificates are in the safe.',
    'Branch sk-learn-pipeline-refactor has the fix.',
    'The secret: "always measure twice".',
    'curl -H "Authorization: Bearer $TOKEN"',
    'client = Client(api_key=os.environ["KEY"])',
    'login --token <your-token>',
    'api_key: YOUR_API_KEY',
    'failed: token=[redacted], again',
    'password: required',
    'github:\n  secret: GITHUB_TOKEN',
    'function connect(apiKey: string, url: string)',
  ];
  const credentials = [
    'Bearer certificates, and Bearer abc123def456ghi789',
    'Authorization: Bearer abcdefghijklmnop',
    'sk-ant-api03-abcdefghijklmnop1234',
    'password: "correct horse battery"',
    '{"secret": "swordfish"}',
    '  db_password: hunter2',
    'https://me:swordfish@example.org',
    'mysqldump -u root -pswordfish shop',
    'token=[redacted] password=hunter2',
    '-----BEGIN RSA PRIVATE KEY-----\nMIIE\n',
    'ghp_\x1b[1mabcdefghijklmnopqrstuvwx',
  ];
  expect([...ordinary, ...credentials].filter(secretFinder(await sandbox().store()).inText)).toEqual(credentials);
});

test('a remote gets no file with a secret, a folder gets each as it is, and the operator is told once', async () => {
  const config = `backup: { dir: ../backups, git: ../remote.git }
jobs:
  a: { env: { DB_PASSWORD: hunter2, STRIPE: a1b2c3d4e5f6a7b8c9d0e1, MODE: fast }, command: [x, --token, flagvalue] }
  c: { command: [sshpass, -p, pw5, ssh, db1] }
  b:
    command: |
      send dotenv4value9 /srv/website
    timeoutSeconds: 5 # as before
spawn: { kinds: { k: { command: x, env: { DB_PASSWORD: hunter3 } } } }
watchdog:
  # heartbeat: https://beat.invalid/old-beat
  heartbeat: https://beat.invalid/beat-x7
`;
  const files = {
    'loopkeeper.yaml': config,
    'memory/keys.md': 'Use sk-ant-abcdefghijklmnop1234.\n',
    'memory/long.txt': `${'.'.repeat((4 << 20) - 5)}dotenv4value9`,
    'memory/old.gz': gzipSync('dotenv4value9'),
    'memory/wide.txt': Buffer.from('dotenv4value9', 'utf16le'),
    'state/skills-snapshot.json': JSON.stringify({ text: 'say password="hunter4"' }),
  };
  const box = withRemote({
    ...files,
    '.env': 'API_KEY=dotenv4value9\nPROJECT=/srv/website\n',
    'memory/plain.md': 'Plain.',
    'notes/dotenv4value9.md': 'x',
    'state/triage.json': JSON.stringify({ 'rotate-token': 'finished' }),
  });
  await withBrain(await box.store(), { create: true }, (brain) =>
    brain.put([{ name: 'k', kind: 'note', text: 'walrus dotenv4value9' }]),
  );
  await backUp(box);
  const { backup } = await upkeep(box);
  expect(backup.withheld).toEqual([...Object.keys(files), 'notes/[redacted].md', 'state/brain.db'].sort());
  const secrets = ['dotenv4value9', 'hunter', 'a1b2c3d4e5', 'beat-x7', 'old-beat', 'flagvalue', 'pw5', 'sk-ant-'];
  expect(secrets.filter((secret) => onRemote(box).includes(secret))).toEqual([]);
  expect(alertsOf(box)).toEqual([expect.stringContaining('memory/keys.md')]);

  const { stdout } = await box.run('loopkeeper restore ../remote.git --home ../far');
  expect(stdout).toMatch(/has no loopkeeper\.yaml[\s\S]*memory\/wide\.txt/);
  expect([
    Object.keys(files).filter((file) => box.exists(`../far/${file}`)),
    box.read('../far/memory/plain.md'),
  ]).toEqual([[], 'Plain.']);
  expect(parseConfig(box.read('../far/loopkeeper.yaml.masked'), 'x')).toMatchObject({
    jobs: { a: { env: { MODE: 'fast', STRIPE: '[redacted]' } }, b: { command: 'send [redacted] /srv/website\n' } },
    watchdog: { heartbeat: '$WATCHDOG_HEARTBEAT' },
  });
  await bringBack(box, '../backups');
  for (const [file, contents] of Object.entries(files))
    expect(fs.readFileSync(box.at(`../new/${file}`)).equals(Buffer.from(contents)), file).toBe(true);
});

test('text that was deleted from the brain does not reach a remote', async () => {
  const box = withRemote({ '.env': 'API_KEY=dotenv4value9\n' });
  await withBrain(await box.store(), { create: true }, async (brain) => {
    await brain.put(['dotenv4value9', 'walrus'].map((text, i) => ({ name: `p${i}`, kind: 'note', text })));
    await brain.remove(['p0']);
  });
  expect(box.read('state/brain.db')).toContain('dotenv4value9');
  await backUp(box);
  expect(['walrus', 'dotenv4value9'].map((text) => onRemote(box).includes(text))).toEqual([true, false]);
});

test('a ledger with a value that has become a secret stays off the remote, and the rest still restores', async () => {
  const box = withRemote({ 'memory/a.md': 'One.' });
  await box.seed('a', [{ status: 'error', error: 'refused dotenv4value9' }, ...Array(20).fill(1)]);
  await archiveOldLines(await box.store(), box.at(RUNS), { before: Infinity, archiveBytes: 2000 });
  box.write('.env', 'API_KEY=dotenv4value9\n');
  expect((await upkeep(box)).backup.withheld).toEqual([RUNS]);
  expect(git(box, 'ls-tree', '-r', 'loopkeeper-backup')).not.toContain('runs');

  const ledger = box.read(RUNS);
  await bringBack(box, '../remote.git', { home: '.', force: true });
  expect(box.read(RUNS)).toBe(ledger);
  expect((await box.run('loopkeeper restore ../remote.git --home ../new')).stdout).toContain('loopkeeper repair');
  expect([
    (await box.run('loopkeeper repair --home ../new')).code,
    (await box.run('loopkeeper verify --home ../new')).code,
  ]).toEqual([0, 0]);

  box.write('.env', 'API_KEY=another5value\n');
  expect((await upkeep(box)).backup.withheld).toEqual([]);
});

test('a config that cannot be read does not go to a remote', async () => {
  const box = withRemote();
  await backUp(box);
  box.write('loopkeeper.yaml', `${TO_GIT}notify: { webhok: https://ntfy.invalid/my-topic }`);
  await backUp(box);
  expect(onRemote(box)).not.toContain('my-topic');
});

test('a disk that takes no notice of modes gets no secret either', async () => {
  const box = sandbox({ 'loopkeeper.yaml': TO_FOLDER, 'memory/a.md': 'password=hunter2', 'memory/b.md': 'Plain.' });
  const { mkdirSync } = fs;
  const open = vi.spyOn(fs, 'mkdirSync').mockImplementation((folder, options) => {
    const made = mkdirSync(folder, options);
    if (String(folder).startsWith(box.at('../backups'))) fs.chmodSync(folder, 0o755);
    return made;
  });
  onTestFinished(() => open.mockRestore());
  expect(fs.readdirSync(`${await backUp(box)}/memory`)).toEqual(['b.md']);
  expect(alertsOf(box)).toEqual([expect.stringContaining('memory/a.md')]);
});

test('a secret is not pushed just because .env has gone', async () => {
  const box = withRemote({ '.env': 'API_KEY=dotenv4value9\n', 'memory/a.md': 'Use dotenv4value9.' });
  await backUp(box);
  box.remove('.env');
  expect((await upkeep(box)).faults).toEqual([expect.stringContaining('.env is missing')]);
  expect(onRemote(box)).not.toContain('dotenv4value9');
});
