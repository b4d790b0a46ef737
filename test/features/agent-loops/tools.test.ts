import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { agentBox, call, loopFile, propose, report } from '../../support/agent.ts';
import { KEY } from '../../support/messages-server.ts';

const DONE = report('Looked [T1].');
const PEM = '-----BEGIN OPENSSH PRIVATE KEY-----\nkeymaterial\n-----END OPENSSH PRIVATE KEY-----\n';

/** What each of these calls gives, in one run. */
async function results(play, calls) {
  return (await play('loop-run a', [...calls, DONE])).heard.slice(1);
}

test('files outside the folders, and secrets inside them, cannot be read, listed, searched or edited', async () => {
  const { box, play, api } = await agentBox({
    'loops/a.md': loopFile().replace('[data]', '[.]'),
    '../outside/private.txt': 'private words',
    'state/keys/seal': 'keymaterial',
    'data/id_ed25519': 'keymaterial',
    'data/notes.txt': `before\n${PEM}after ${KEY}\n`,
  });
  fs.symlinkSync(box.at('../outside'), box.at('data/out'));
  fs.symlinkSync(box.at('.env'), box.at('data/link.txt'));
  fs.linkSync(box.at('.env'), box.at('data/hard.txt'));
  fs.symlinkSync(box.at('data'), box.at('data/loop'));
  execFileSync('mkfifo', [box.at('data/pipe')]);
  const read = (path, offset) => call('read_file', { path, offset });
  const outside = ['../outside/private.txt', 'data/out/private.txt', 'data/out/absent.txt', '~/outside/private.txt'];
  const secret = ['.env', 'data/link.txt', 'data/hard.txt', 'data/id_ed25519', 'state/keys/seal'];
  const heard = await results(play, [
    ...[...outside, ...secret].map((path) => read(path)),
    propose({ kind: 'file_edit', path: 'data/out/private.txt', oldText: 'private', newText: 'x' }),
    read('data/pipe'),
    read('data/notes.txt', 2),
    call('list_files', { path: 'data' }),
    call('search_files', { anyOf: ['keymat', 'private words', KEY.slice(0, 12)] }),
  ]);
  expect(heard).toEqual([
    ...outside.map(() => expect.stringContaining('outside what this loop may read')),
    ...secret.map(() => expect.stringContaining('holds secrets')),
    expect.stringContaining('outside what this loop may read'),
    expect.stringContaining('That is not a file'),
    expect.stringMatching(/\n\[redacted\]\n.*\nafter \[redacted\]/),
    expect.stringMatching(/2 files\ndata\/notes.txt .*\ndata\/state.txt /),
    expect.stringMatching(/: at least 0 matching lines\nINCOMPLETE: 1 link leads out/),
  ]);
  expect(JSON.stringify(api.requests)).not.toMatch(new RegExp(`keymaterial|${KEY}`));
});

test('results come in pages that say when they are capped', async () => {
  const lines = Array.from({ length: 450 }, (_, i) => `${i % 2 ? 'ERROR' : 'ok'} ${i}`);
  const { play } = await agentBox({
    'loops/a.md': loopFile(),
    'data/app.log': lines.with(2, 'saw -----BEGIN RSA PRIVATE KEY----- in a paste').join('\r\n'),
    'data/wide.log': `${'w'.repeat(200_000)}\n`.repeat(20),
    'data/old.log.gz': Buffer.from([31, 139, 0, 0]),
    'data/windows.log': Buffer.from('\ufeffError é\r\n', 'utf16le'),
  });
  const [first, last, tail, wide, found, absent, wrong] = await results(play, [
    call('read_file', { path: 'data/app.log' }),
    call('read_file', { path: 'data/app.log', offset: 400 }),
    call('read_file', { path: 'data/app.log', offset: -2 }),
    call('read_file', { path: 'data/wide.log' }),
    call('search_files', { anyOf: ['error'], offset: 200 }),
    call('search_files', { anyOf: ['error'], path: 'data/nope' }),
    call('read_file', { file: 'x' }),
  ]);
  expect(first).toMatch(/^\[T1\] data\/app.log: lines 1-200 of 450 lines\nok 0\n.*CAPPED.*offset 200\.$/s);
  expect(last).toMatch(/lines 401-450 of 450.*ERROR 449\nCAPPED/s);
  expect(tail).toContain('lines 449-450 of 450 lines\nok 448\nERROR 449\n');
  expect([wide.length < 13_000, wide]).toEqual([
    true,
    expect.stringMatching(/lines 1-11 of 20.*\[line cut .*11 lines are cut/s),
  ]);
  expect(found).toMatch(/201-226 of 226.*windows.log:1: Error é.*Not searched: 1 compressed or binary file/s);
  expect(absent).toContain('FAILED: There is no such file or folder.');
  expect(wrong).toContain('path is missing or wrong; it takes no file');
});

test('a long line, as of compact JSON, can be searched and read to its end', async () => {
  const { play } = await agentBox({
    'loops/a.md': loopFile('commands: { show: [cat, data/one.json] }'),
    'data/one.json': `${'ok, '.repeat(50_000)}panic${', ok'.repeat(50_000)}`,
    'data/vast.json': 'ok, '.repeat(300_000),
  });
  const [found, start, middle, end] = await results(play, [
    call('search_files', { anyOf: ['panic'] }),
    call('read_file', { path: 'data/one.json' }),
    call('read_file', { path: 'data/one.json', column: 200_000 }),
    call('run_command', { name: 'show', column: 400_001 }),
  ]);
  expect(found).toMatch(/at least 1 matching line\n.*column 199750.*panic.*\nINCOMPLETE: 1 line is too long/);
  expect(start).toMatch(/cut at column 11900 of 400005\]\nCAPPED: 1 line is cut. To read on/);
  expect(middle).toMatch(/1 line\npanic, ok/);
  expect(end).toMatch(/exited 0\n, ok$/);
});

test('what is kept of a flood of output is not given as its total', async () => {
  const { play } = await agentBox({
    'loops/a.md': loopFile('commands: { flood: [sh, -c, "yes $(printf %0999d 0) | head -n 20000"] }'),
  });
  const [flood] = await results(play, [call('run_command', { name: 'flood' })]);
  expect(flood).toMatch(/of at least 16778 lines.*INCOMPLETE: only the first 16 MB/s);
});

test('commands, connectors, skills and the ledgers are as the loop declares them', async () => {
  const settings = [
    'commands: { check: [sh, -c, "echo $LOOPKEEPER_JOB key=$ANTHROPIC_API_KEY; exit 1"], gone: [no-such-program] }',
    'connectors: { docker: { about: The host, names: [web], command: [echo, db-1] } }',
    'skills: [triage]',
    'actions: [notify]',
  ];
  const { box, play } = await agentBox(
    {
      'loops/a.md': loopFile(settings.join('\n')),
      'skills/triage/SKILL.md': '---\nname: triage\ndescription: Sorts things.\n---\nStep one.',
    },
    'skills: { dirs: [skills] }',
  );
  const failed = (await box.run('loop-run digest --json --', ['sh', '-c', 'echo no feed; exit 3'])).json.run;
  const calls = [
    ...['check', 'gone', 'rm'].map((name) => call('run_command', { name })),
    call('load_skill', { name: 'triage' }),
    call('query_ledger', { what: 'runs', job: 'digest', status: 'error' }),
    call('query_ledger', { what: 'output', run: failed }),
    propose({ kind: 'command', argv: ['true'] }),
    propose({ kind: 'notify', name: 'n', content: 'Look.', checkedBy: 'T99' }),
    call('write_file'),
  ];
  const { heard } = await play('loop-run a', [...calls, DONE], { env: { ANTHROPIC_API_KEY: KEY } });
  expect(heard[0]).toMatch(/connector docker.*The host\nweb\ndb-1.*triage: Sorts things/s);
  expect(heard[0]).not.toContain('Step one');
  expect(heard.slice(1)).toEqual(
    [
      /it exited 1\na key=$/,
      /could not be started/,
      /name is missing or wrong/,
      /Step one/,
      /1 run\n.*digest.*error/,
      /1 line\nno feed/,
      /kind is missing or wrong/,
      /names no tool call/,
      /no such tool/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});
