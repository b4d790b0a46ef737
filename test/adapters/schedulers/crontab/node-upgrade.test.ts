// Each Node here is a script that notes its own name and runs the real one.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { renderCrontabBlock } from '../../../../src/adapters/schedulers/crontab/block.ts';
import { localDaemon } from '../../../../src/adapters/schedulers/crontab/dialect.ts';
import { crossing } from '../../../../src/adapters/schedulers/crontab/zones.ts';
import { unitsFor } from '../../../../src/adapters/schedulers/systemd/units.ts';
import { cronbox } from '../../../support/cron.ts';
import { binary, ROOT } from '../../../support/sandbox.ts';

const ENTRY = { job: 'a', schedule: '* * * * *', settings: { quiet: false } };
const BIN = path.join(ROOT, 'bin');
const NVM = "it's 100%/versions/node";

function machine() {
  const box = cronbox({ 'loopkeeper.yaml': 'jobs: { a: { schedule: "* * * * *", command: echo $STARTED_BY } }' });
  const site = { home: box.home, id: '00000000' };
  const zones = crossing('UTC', 'UTC', 0);

  /** `first` is shell text that runs before the real Node does. */
  function addNode(folder, first = '') {
    const name = path.basename(folder);
    box.write(`${folder}/bin/node`, `#!/bin/sh\n${first}\nSTARTED_BY=${name} exec '${process.execPath}' "$@"\n`);
    return box.at(`${folder}/bin/node`);
  }
  function addLoopkeeper(folder) {
    fs.mkdirSync(box.at(`${folder}/lib/node_modules`), { recursive: true });
    fs.symlinkSync(ROOT, box.at(`${folder}/lib/node_modules/loopkeeper`));
    return box.at(`${folder}/lib/node_modules/loopkeeper/bin`);
  }
  const toolsOf = (node, launchers = BIN, more = '') => ({
    node,
    launchers,
    path: `${path.dirname(node)}:${more}/bin`,
  });
  const crontab = (tools) =>
    renderCrontabBlock([ENTRY], { site, tools, daemon: localDaemon({}), zones, above: {}, imported: [] }).join('\n');
  const service = (tools) => unitsFor(ENTRY, { site, tools, zone: 'UTC', toUtc: zones })[0].text;
  return { box, addNode, addLoopkeeper, toolsOf, crontab, service };
}

test('the Node that installed a line runs it for as long as it is there', () => {
  const { box, addNode, toolsOf, crontab } = machine();
  addNode(`${NVM}/v22.1.0`);
  expect(box.fire(' a ', crontab(toolsOf(addNode(`${NVM}/v20.19.0`)))).mail).toBe('v20.19.0\n');
});

test.each([
  ['nvm', `${NVM}/v20.19.0`, `${NVM}/v22.1.0`],
  ['Homebrew', 'Cellar/node/22.1.0', 'Cellar/node/22.2.0_1'],
  ['a tarball', 'opt/node-v20.19.0-linux-x64', 'opt/node-v22.1.0-linux-x64'],
  ['another on the PATH', 'old', 'other'],
])('a line outlives its Node: %s', (_name, old, other) => {
  const { box, addNode, toolsOf, crontab } = machine();
  const text = crontab(toolsOf(addNode(old), BIN, `${box.at('other/bin')}:`));
  addNode(other);
  box.remove(old);
  expect(box.fire(' a ', text)).toMatchObject({ code: 0, mail: `${path.basename(other)}\n` });
  expect(box.finished('a')).toHaveLength(1);
});

test('a loopkeeper that went with its Node is found under the next, and so are the programs beside it', () => {
  const { box, addNode, addLoopkeeper, toolsOf, crontab } = machine();
  const [old, next] = [`${NVM}/v20.19.0`, `${NVM}/v22.1.0`];
  const text = crontab(toolsOf(addNode(old), addLoopkeeper(old)));
  for (const folder of [`${NVM}/v21.0.0`, next]) [addNode, addLoopkeeper].map((add) => add(folder));
  box.write(`${next}/bin/agent`, '#!/bin/sh\necho agent under $STARTED_BY\n');
  box.write('loopkeeper.yaml', 'jobs: { a: { schedule: "* * * * *", command: agent } }');
  box.remove(old);
  expect(box.fire(' a ', text)).toMatchObject({ code: 0, mail: 'agent under v22.1.0\n' });
});

test('a Node in which SQLite loads comes before a later one in which it does not', () => {
  const { box, addNode, toolsOf, crontab } = machine();
  addNode(`${NVM}/v20.20.0`);
  addNode(`${NVM}/v24.0.0`, '[ "$4" = sqlite ] && exit 1');
  expect(box.fire(' a ', crontab(toolsOf(box.at(`${NVM}/v20.19.0/bin/node`)))).mail).toBe('v20.20.0\n');
});

test('with no Node that works, the line fails with a message for cron to mail', () => {
  const { box, toolsOf, crontab } = machine();
  const text = `NODE_OPTIONS=--no-such-option\n${crontab(toolsOf(box.at('v20.19.0/bin/node')))}`;
  expect(box.fire(' a ', text)).toMatchObject({ code: 127, mail: expect.stringContaining('bin/node has gone') });
});

test('a systemd unit outlives its Node too', async () => {
  const { box, addNode, addLoopkeeper, toolsOf, service } = machine();
  const text = service(toolsOf(addNode('v20.19.0'), addLoopkeeper('v20.19.0')));
  addNode('v22.1.0');
  addLoopkeeper('v22.1.0');
  box.remove('v20.19.0');
  expect(text).toContain('\nKillMode=process\n');
  // systemd's quoting is the shell's, but for how a dollar is kept.
  const command = /^ExecStart=(.*)/m.exec(text)[1].replaceAll('$$', '\\$');
  expect((await box.shell(command)).stdout).toBe('v22.1.0\n');
});

test('lines that name Node directly are replaced, in the block and where they were wrapped in place', async () => {
  const box = cronbox({ cron: '@hourly echo hi\n' });
  await box.run('loopkeeper import crontab cron --in-place --yes');
  const current = box.read('cron').replace('@hourly /bin/sh', '@hourly nice /bin/sh');
  const direct = current.replaceAll(/\/bin\/sh \S+ -- \S+/g, '/gone/v20.19.0/bin/node');
  expect(direct).toContain(`@hourly nice /gone/v20.19.0/bin/node ${binary('loop-run')} `);
  box.write('cron', direct);
  await box.run('loopkeeper crontab --install --file cron');
  expect(box.read('cron')).toBe(current);
});
