import fs from 'node:fs';
import { expect, test } from 'vitest';
import { bin } from '../../package.json';
import { features } from '../support/features.ts';
import { ROOT, sandbox } from '../support/sandbox.ts';

const sourcesOf = (command) => JSON.parse(fs.readFileSync(`${ROOT}/dist/hurried.json`, 'utf8'))[command];

/** What a feature says of itself, and the names of the jobs that it defines. */
const DECLARATION = /^src\/features\/[^/]+\/(manifest|config|ledger|job|loops-folder)\.ts$/;

test.each([
  ['schedule-gate', ['src/features/jobs/commands/schedule-gate.ts']],
  ['loop-run', ['commands/loop-run', 'loop-run'].map((name) => `src/features/jobs/${name}.ts`)],
])("%s holds no heavy library, and no feature's logic but its own", (command, own) => {
  const sources = sourcesOf(command);
  const logic = sources.filter((file) => file.startsWith('src/features/') && !DECLARATION.test(file));
  expect(logic.sort()).toEqual(own);
  expect(sources.filter((file) => /node_modules\/(zod|yaml|markdown-it|execa|@octokit)\//.test(file))).toEqual([]);
});

test('reading a changed config loads nothing for the network', async () => {
  const box = sandbox({
    'loopkeeper.yaml': 'jobs: { a: {} }',
    'probe.cjs': "process.on('exit', () => console.error(process.moduleLoadList.join('\\n')));",
  });
  const { code, stderr } = await box.run('schedule-gate a', { env: { NODE_OPTIONS: '--require ./probe.cjs' } });
  expect([code, stderr.match(/(?<=^NativeModule )(vm|https?|tls)$/gm)]).toEqual([0, ['vm']]);
});

test("an ordinary tick of the gate reads one file of code, which has no agent's adapter", async () => {
  const box = sandbox({
    'loopkeeper.yaml': 'budget: { dailyUsd: 2 }\njobs: { a: { command: claude -p hi, intervalMinutes: 5 } }',
    'probe.cjs': `const fs = require('node:fs');
      const { readFileSync } = fs;
      fs.readFileSync = (file, ...rest) => (/dist.*\\.js$/.test(file) && console.error(file), readFileSync(file, ...rest));`,
  });
  await box.run('loop-run other -- true');
  const { code, stderr } = await box.run('schedule-gate a', { env: { NODE_OPTIONS: '--require ./probe.cjs' } });
  expect([code, stderr.trim()]).toEqual([0, `${ROOT}/dist/command-schedule-gate.js`]);
  expect(sourcesOf('schedule-gate').filter((file) => file.startsWith('src/adapters/agents/'))).toEqual([]);
});

test('each built-in loop has a command and a binary, and each binary a launcher of its own name', () => {
  const commands = features.manifests.flatMap((each) => Object.values(each.commands ?? {}).flatMap(Object.keys));
  expect(commands).toEqual([...new Set(commands)]);
  expect(commands).toEqual(expect.arrayContaining(Object.keys(bin).filter((name) => name !== 'loopkeeper')));
  expect(Object.keys(bin)).toEqual(expect.arrayContaining(Object.keys(features.loops)));
  for (const [name, file] of Object.entries(bin))
    expect(fs.readFileSync(`${ROOT}/${file}`, 'utf8')).toContain(`('${name}')`);
});
