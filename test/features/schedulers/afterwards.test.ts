// What operators do after an import.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { liftRedirects } from '../../../src/adapters/schedulers/crontab/redirects.ts';
import { sandbox } from '../../support/sandbox.ts';

const LINE = '0 3 * * * /bin/echo backup >> b.log 2>&1\n';

async function imported() {
  const box = sandbox({ 'loopkeeper.yaml': '', '../table': LINE });
  box.write('../bin/crontab', '#!/bin/sh\nif [ "$1" = -l ]; then cat ~/table; else cat > ~/table; fi\n');
  const run = (line, options) =>
    box.run(`loopkeeper ${line}`, { cwd: box.root, env: { PATH: `${box.root}/bin:/usr/bin:/bin` }, ...options });
  await run('import crontab --yes');
  return { box, run };
}

test('a renamed job is not scheduled twice when the import is undone', async () => {
  const { box, run } = await imported();
  box.write('loopkeeper.yaml', box.read('loopkeeper.yaml').replace('echo-backup:', 'nightly:'));
  await run('crontab --install');
  expect(box.read('../table')).toContain(' nightly ');
  await run('import crontab --remove --yes');
  expect(box.read('../table').match(/^0 3 .*\n/gm)).toEqual([LINE]);
});

test('a workspace that was moved keeps its block and can give its lines back, and a copy gets its own', async () => {
  const { box, run } = await imported();
  fs.renameSync(box.home, `${box.root}/moved`);
  await run('crontab --install --home moved');
  expect([box.read('../table').match(/# BEGIN/g).length, box.read('../table').includes(box.home)]).toEqual([1, false]);
  fs.cpSync(`${box.root}/moved`, `${box.root}/copy`, { recursive: true });
  await run('crontab --remove --home copy');
  expect(box.read('../table')).toContain('# BEGIN');
  await run('crontab --remove --home moved');
  expect(box.read('../table')).toBe(LINE);
});

test.each([
  'mkdir -p /x/logs && work >> /x/logs/x.log 2>&1',
  'cp /x/a.log /x/old; work >> /x/a.log 2>&1',
  'umask 077; work >> /x/a.log 2>&1',
])('the redirection stays in "%s", whose earlier command prepares the file', (command) => {
  expect(liftRedirects(command, {}, '/bin/sh')).toMatchObject({ command, outputs: {} });
});
