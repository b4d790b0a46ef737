import { expect, test } from 'vitest';
import { cronbox } from '../../support/cron.ts';

const imported = async (box) =>
  (await box.run('loopkeeper import crontab --yes --json')).json.jobs.map(({ name }) => name);

test.each([
  { 'sync-photos': '0 1 * * * ./sync.sh photos', 'sync-mail': '0 2 * * * ./sync.sh mail >> mail.log 2>&1' },
  { backup: '0 1 * * * ./backup.sh -v', 'backup-full': '0 1 * * 0 ./backup.sh -v --full' },
  {
    'manage-clearsessions': '@daily python3 manage.py clearsessions',
    'manage-send-digest': '@daily python3 manage.py send_digest',
  },
  { 'report-eu': '@daily ./report.py --region=eu --pdf', 'report-us': '@daily ./report.py --region=us --pdf' },
  { 'git-pull-shop': '@daily cd /srv/shop && git pull', 'git-pull-blog': '@daily cd /srv/blog && git pull' },
  {
    'claude-read-my-notes-plan': '@daily claude -p "Read my notes and plan"',
    'claude-read-my-notes-tidy': '@daily claude -p "Read my notes and tidy"',
  },
  { 'copy-a-b': '@daily ./copy.sh a b', 'copy-b-a': '@daily ./copy.sh b a' },
  { 'poll-0700': '0 7 * * * ./poll.sh', 'poll-weekends-1930': '30 19 * * 0,6 ./poll.sh' },
  { 'sync-a-daily': '@daily ./sync.sh a', 'sync-a-hourly': '@hourly ./sync.sh a', 'sync-b': '@daily ./sync.sh b' },
  {
    'curl-example-com-daily': '@daily curl https://example.com/0a1b2c3d-1111-2222-3333-abcdefabcdef',
    'curl-example-com-hourly': '@hourly curl https://example.com/9f8e7d6c5b4a',
  },
])('lines that share a program are named by what tells them apart: %j', async (lines) => {
  expect(await imported(cronbox({}, `${Object.values(lines).join('\n')}\n`))).toEqual(Object.keys(lines));
});

test('by the variables above them, and only then by a number', async () => {
  const box = cronbox({}, 'SITE=shop\n@daily date\nSITE=blog\n@daily date\n@daily date\n');
  expect(await imported(box)).toEqual(['date-shop', 'date-blog', 'date-blog-2']);
});

test('a line that is added later is told from the jobs, which keep their names', async () => {
  const box = cronbox({}, '@daily ./sync.sh photos\n');
  expect(await imported(box)).toEqual(['sync']);
  box.setTab(`${box.tab()}@daily ./sync.sh mail\n@daily ./sync.sh\n`);
  expect(await imported(box)).toEqual(['sync-mail', 'sync-daily']);
  expect(Object.keys(box.jobs())).toEqual(['sync', 'sync-mail', 'sync-daily']);
});
