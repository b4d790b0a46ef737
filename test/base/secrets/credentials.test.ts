import { expect, test } from 'vitest';
import { maskCredentials } from '../../../src/base/secrets/credentials.ts';
import { sandbox } from '../../support/sandbox.ts';

/** The credential is between « and ». */
test.each([
  'DB_PASS=«hunter2» dump',
  'DB_PASSWORD_PROD=«Zq9xw» dump',
  'PW=«Zq9xw7Lm» dump',
  'mount -o user=me,pass=«Zq9xw7Lm»',
  'openai_key=«Zq9xw7LmZq9xw7Lm» ask',
  "mysqldump -p'«$Z!q9xw7Lm»' shop",
  'git clone https://«Zq9xw7LmZq9xw7LmZq9x»@example.com/x',
  "curl 'https://example.com/?key=«Zq9xw7LmZq9xw7Lm»'",
  'psql postgres://me:«ab@Zq9xw7Lm»@host/db',
  'psql postgres://me:«Zq9x/w7Lm»@host/db',
  'export PGPASSWORD=«abc»; pg_dump shop',
  'cd /srv&&MYSQL_PWD=«a$b&c» dump',
  "BORG_PASSPHRASE='«correct horse; staple»' borg create",
  'RESTIC_PASSWORD="«a \\"b\\" c»" restic backup /srv',
  'SSHPASS=«letmein» sshpass -e ssh -p 22 host',
  'AWS_SECRET_ACCESS_KEY=«/JalrXUtnFEMI/K7MDENG+bPx» aws s3 ls',
  'SECRET_KEY_BASE=«0a1b2c3d4e5f» rails runner x',
  'MAILGUN_KEY=«Zx81kd02mq» send',
  'REDISCLI_AUTH=«Hunter2Hunter2» redis-cli save',
  'db_pass=«hunter2» dump',
  'docker run -e "DB_PASSWORD=«two words»" app',
  "sh -c 'DB_PASS=«hunter2» dump shop'",
  '{"command":"DB_PASS=\\"«hunter2»\\" dump"}',
  'mysqldump -uroot -p«Hunter2» shop | ssh -p22 host',
  '/usr/bin/mysql -e "select 1; select 2" -p\'«a b»\' shop',
  'docker exec db mariadb-dump -p«Hunter2» shop',
  'mysqldump --password=«abc» shop',
  'mysqldump -p«-Hunter2» shop',
  'mysqldump -p«--x» shop',
  'sshpass -p «-Hunter2» ssh host',
  'gpg --passphrase «-Hunter2» -c a',
  'sshpass -p «Hunter2» ssh -p 22 host',
  "sshpass -p'«$ecret one»' rsync -a a b",
  'mongodump -u me -p «Hunter2» --db shop',
  'docker login -u me -p «Hunter2» registry.test',
  'echo «Hunter2» | docker login -u me --password-stdin',
  'redis-cli -h db -a «Hunter2» save',
  'ldapsearch -D cn=me -w «Hunter2»',
  'zip -r -P «Hunter2» a.zip a',
  '7z a -p«Hunter2» a.7z a',
  'openssl enc -aes-256-cbc -pass pass:«Hunter2» -in a',
  'gpg --batch --passphrase «Hunter2» -c a',
  'lftp -u me,«Hunter2» host',
  'smbclient //nas/a -U me%«Hunter2»',
  'curl -sSu me:«Hunter2» https://a.test',
  'curl --user "me:«Hunter2»" https://a.test',
  'curl -H "X-Api-Key: «abcd1234efgh»" https://a.test',
  'curl "https://a.test/?token=«abcd1234»&page=2"',
  'curl -H "Authorization: Bearer «abcdefghijklm»"',
  'psql postgres://me:«Hunter2»@db/shop',
  ...['sk_live_', 'glpat-', 'hf_', 'npm_', 'whsec_'].map((start) => `sync «${start}${'a1B2'.repeat(9)}»`),
])('%s', (marked) => {
  const masked = marked.replace(/«.*»/, '[redacted]');
  expect(maskCredentials(marked.replace(/[«»]/g, ''))).toBe(masked);
  expect(maskCredentials(masked)).toBe(masked);
});

test.each([
  'mkdir -p x && cp -pr a b',
  'curl http://localhost:4873/@scope/name?key=name',
  'PASSWORD_STORE_DIR=/data/store sort_key=created_at_descending encode pass=2',
  'ssh -p 22 host; scp -P 2222 a host:; psql -p5432',
  'mysql -u root -p shop',
  'mongodump -p --db shop; mongodump -p -u me; unrar x -p- a.rar; ldapsearch -w - -x',
  'psql --password -h db; psql --password --host=db',
  'mysqldump -P3306 --protocol=tcp shop; tar -pxf a',
  'find /var/lib/mysql -name mysql -print -perm 600',
  'sudo -u mysql cp -pr a b',
  'docker run --name mysql -p3306:3306 -u www-data:www-data app',
  'rsync -u host:backups .',
  'sshpass -f ~/.pw ssh -p 22 host',
  'DB_PASS=$PASS TOKEN="$(cat t)" SECRET=`cat s` mysqldump -p"$PW" -p$pw',
  'PASSWORD_FILE=/run/secrets/pw SSH_KEY=~/.ssh/id_ed25519 AWS_KEY_ID=Abcdefgh12 PWD=/srv/a',
  'MAX_TOKENS=4096 SORT_KEY=created_at S3_KEY=reports/today.csv BYPASS=cache MONKEY=Banana123 USE_TOKEN=true',
  'sort --key=2,2 a; encode --pass 2 first_pass=1',
  'PASS=12 FAIL=0',
  'pg_dump --no-password shop; docker login --password-stdin < pw',
  'Bearer certificates are paid to whoever holds them.',
  'if (token==expected) return;',
])('%s is left alone', (text) => {
  expect(maskCredentials(text)).toBe(text);
});

test('long hostile text takes no longer than its length warrants', () => {
  const started = performance.now();
  for (const piece of [
    'mysql ',
    'curl -u ',
    'sshpass -P ',
    "mysql '",
    "PASS='",
    'PASS=;',
    'KEY_',
    '--a',
    'echo sudo -S ',
    " '-p",
    '_',
  ])
    expect(maskCredentials(piece.repeat(200_000 / piece.length))).not.toBe('');
  expect(performance.now() - started).toBeLessThan(10_000);
});

test.each([
  [['mysqldump', "-pIt's a; Hunter2", 'shop']],
  [['sshpass', '-p', 'one Hunter2', 'ssh']],
  [['env', 'DB_PASS=one Hunter2', 'dump']],
  [['tool', '--password=one Hunter2']],
  [['sh', '-c', "mysql -p'one Hunter2' shop"]],
])('the arguments %j reach no ledger', async (words) => {
  const box = sandbox();
  await box.run('loop-run a -- true', words);
  expect(box.read('state/runs.jsonl')).toContain(words[0]);
  expect(box.read('state/runs.jsonl')).not.toContain('Hunter2');
});

test('a password that a program repeats reaches no ledger or alert', async () => {
  const box = sandbox({
    'bin/mysqldump': '#!/bin/sh\necho "denied for $(echo "$1" | cut -c3-)" >&2; exit 1\n',
    'loopkeeper.yaml': 'notify: { command: cat >> told }\njobs: { a: { command: mysqldump -pHunter2Hunter2 } }',
  });
  for (let run = 0; run < 3; run += 1) await box.run('loop-run a');
  await box.run('loop-run b -- mysqldump -pHunter2Other');
  await box.run('freshness-watchdog');
  expect(box.read('told')).toContain('denied for [redacted]');
  expect(['told', 'state/runs.jsonl', 'state/alerts.jsonl'].map(box.read).join()).not.toContain('Hunter2');
});
