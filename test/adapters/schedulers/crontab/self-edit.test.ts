import { expect, test } from 'vitest';
import { crontabEditor } from '../../../../src/adapters/schedulers/crontab/self-edit.ts';
import { cronbox } from '../../../support/cron.ts';
import { sandbox } from '../../../support/sandbox.ts';

const REMOVE = 'crontab -l | grep -v once | crontab -';
const FILES = {
  'once.sh': `#!/bin/sh\nwork && ${REMOVE}\n`,
  'bin/tidy': `#!/bin/sh\n${REMOVE}\n`,
  'lib/outer.sh': '#!/bin/sh\n"$(dirname "$0")/inner.sh"\n',
  'lib/inner.sh': '#!/bin/sh\ncrontab "$tmp"\n',
  'kept.sh': '#!/bin/sh\nCT=/usr/bin/crontab\n$CT -l | sed /x/d | $CT -\n',
  'found.sh': '#!/bin/sh\nCT=$(command -v crontab)\n$CT new\n',
  'list.py': 'subprocess.run(["crontab", "-"], input=rest)\n',
  'name.py': 'subprocess.run([\n  "crontab",\n  name,\n])\n',
  'text.py': 'os.system(f"crontab {name}")\n',
  'module.py': 'from crontab import CronTab\ncron = CronTab(user=True)\ncron.remove_all(comment="x")\ncron.write()\n',
  'node.js': `execSync('crontab ' + file);\n`,
  'app/plain': `work && ${REMOVE}\n`,
  'app/finish': `#!/bin/sh\n${REMOVE}\n`,
  'app/notes.txt': `${REMOVE}\n`,
  'app/locked.sh': '#!/bin/sh\nflock -n lock tidy\n',
  'app/jobs/once.py': 'os.system("crontab -r")\n',
  'app/jobs/fine.py': 'import os\n',
  'app/src/tool/__main__.py': 'from .cli import main\n',
  'app/src/tool/cli.py': 'os.system("crontab -r")\n',
  'app/Makefile': `END = ./finish\n.PHONY: all\nall: report\nreport:\n\twork\nonce: report stop\nstop:\n\t@$(END)\ninstall:\n\t-crontab mine\n`,
  'app/other.mk': 'all:\n\t$(MAKE) install\n',
  'app/package.json': JSON.stringify({
    scripts: { report: 'work', once: 'work', postonce: 'npm run stop:cron', 'stop:cron': 'sh plain' },
  }),
  'talk.sh': '#!/bin/sh\n# Add this with: crontab -e\necho "crontab saved"\necho "Run crontab -e to add it"\nwork\n',
  'read.py': 'crontab = subprocess.check_output(["crontab", "-l"])\nprint("crontab has", len(crontab))\n',
  'celery.py': 'from celery.schedules import crontab\nwhen = crontab(hour=7)\n',
};

function edits(command) {
  const box = sandbox(FILES);
  return crontabEditor(command, box.home, { ...box.env, HOME: box.home, DIR: box.at('lib') }) !== undefined;
}

test.each([
  `work && (${REMOVE})`,
  'work; crontab -r',
  'cd repo && git pull && /usr/bin/crontab mine',
  'crontab < ~/cron.txt',
  'sudo crontab -u me new',
  "bash -c 'work && crontab mine'",
  'EDITOR="sed -i /x/d" crontab -e',
  'work && sed -i /work/d /var/spool/cron/crontabs/me',
  'echo x >> /etc/crontabs/root',
  'bundle exec whenever --update-crontab',
  './once.sh',
  '$HOME/once.sh >> log 2>&1',
  "flock -n lock -c 'sh once.sh now'",
  'timeout 60 tidy',
  '$DIR/outer.sh',
  './kept.sh',
  './found.sh',
  'python3 list.py',
  'python3 name.py',
  'python3 text.py',
  'python3 module.py',
  'node node.js',
  'timeout -s KILL 5 crontab mine',
  'flock -w 5 lock crontab mine',
  'cd app && nice -n 5 sh plain',
  'cd app && bash -e plain',
  "flock lock -c 'cd app && ./finish'",
  'env -C app ./finish',
  'env PATH=app finish',
  'app/locked.sh',
  'cd app && python3 -m jobs.once',
  'cd app && timeout 9 uv run python -um tool',
  'PYTHONPATH=app python3 -m jobs.once',
  'cd app && make once',
  'make -C app install',
  'make -C app -f other.mk',
  'cd app/jobs && npm run once',
  'npm --prefix app run once',
  'cd app && yarn stop:cron',
])('%s edits the crontab', (command) => expect(edits(command)).toBe(true));

test.each([
  'crontab -l > ~/backup/crontab',
  'crontab -u me -l > crontab',
  'crontab -l > crontab.txt && git add crontab && git commit -m "Save crontab"',
  'tar czf etc.tgz /etc/crontab /var/spool/cron/crontabs/',
  'cp /var/spool/cron/crontabs/me backup/',
  'cp once.sh backup/',
  'command -v crontab && work',
  './talk.sh',
  'python3 read.py',
  'python3 celery.py',
  'timeout 5 crontab -l',
  'cd app && work notes.txt',
  'cd app && python3 -m jobs.fine',
  'cd app && make',
  'make -C app report',
  'cd app && npm run report',
])('%s does not', (command) => expect(edits(command)).toBe(false));

test('a line that removes itself is left, and still does', async () => {
  const box = cronbox({ '../once.sh': '#!/bin/sh\ncrontab -l | grep -v once > rest; crontab - < rest\n' });
  box.setTab(`PATH=${box.env.PATH}\n@hourly ./once.sh\n@daily date\n`);
  const { json } = await box.run('loopkeeper import crontab --yes --json');
  expect(json.skipped).toEqual([{ line: 2, why: expect.stringContaining('edits the crontab') }]);
  expect(box.fire('once').code).toBe(0);
  expect([box.matching('once').length, box.matching('.cjs date').length]).toEqual([0, 1]);
});

test.each(["grep -v 'promo\\.sh'", 'sed /promo.sh/d'])(
  'a line that another takes out with %s is left too',
  async (filter) => {
    const box = cronbox({}, `@daily ./promo.sh\n@yearly crontab -l | ${filter} | crontab -\n@daily date\n`);
    const { json } = await box.run('loopkeeper import crontab --yes --json');
    expect(json.skipped.map(({ why }) => why)).toEqual([
      expect.stringContaining('line 2 edits the lines that have "promo.sh"'),
      expect.stringContaining('edits the crontab'),
    ]);
    expect(Object.keys(box.jobs())).toEqual(['date']);
  },
);
