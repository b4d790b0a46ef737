import fs from 'node:fs';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { bin } from '../../package.json';
import { defineLoopkeeper } from '../../src/app/programs/main.ts';
import { features } from '../support/features.ts';
import { sandbox } from '../support/sandbox.ts';

async function commandsFor(...words) {
  const program = new Command();
  await defineLoopkeeper(program, { env: {}, cwd: '/', now: Date.now, warn() {}, features }, words);
  const walk = (command, path) => [
    [path, command],
    ...command.commands.filter((child) => !child._hidden).flatMap((child) => walk(child, `${path} ${child.name()}`)),
  ];
  return walk(program, 'loopkeeper');
}

test('no released binary, command, argument or flag has gone, and each new one is pinned', async () => {
  const commands = (await commandsFor()).flatMap(([path, { registeredArguments, options }]) => [
    [
      path,
      ...registeredArguments.map(({ required, variadic }) => (required ? 'ARG' : '[ARG]') + (variadic ? '...' : '')),
    ].join(' '),
    ...options.map(({ flags }) => `${path}: ${flags.replace(/<.*>/, 'VALUE')}`),
  ]);
  const pinned = fs
    .readFileSync(`${import.meta.dirname}/commands.txt`, 'utf8')
    .trimEnd()
    .split('\n');
  const present = [...Object.keys(bin).map((name) => `bin ${name}`), ...commands];
  expect(
    pinned.filter((line) => !present.includes(line)),
    'gone',
  ).toEqual([]);
  expect(
    present.filter((line) => !pinned.includes(line)),
    'add these to commands.txt',
  ).toEqual([]);
});

test('each command loads by itself, and the help of each that does something has an example', async () => {
  for (const [path, command] of await commandsFor()) {
    const [, name, ...deeper] = path.split(' ');
    if (name && name !== 'completion' && deeper.length === 0)
      expect((await commandsFor(name))[0][1].commands.map((each) => each.name())).toEqual([name]);
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    if (name) expect(help, path).toMatch(/\nExamples?:\n {2}\S/);
  }
});

test('bash completes commands, flags and the names of jobs', async () => {
  const box = sandbox({
    'loopkeeper.yaml': 'jobs: { digest: {} }',
    'try.bash': `source <(loopkeeper completion bash)
      try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _loopkeeper; echo "\${COMPREPLY[*]}"; }
      try loopkeeper sta; try loopkeeper directives re; try loop-run --fo; try loopkeeper logs --failed d; try loop-run --event ''; try loop-run x -- d`,
  });
  expect((await box.shell('bash try.bash')).stdout).toBe('status stats stale\nremove\n--force\ndigest\n\n\n');
});

test.runIf(fs.existsSync('/usr/bin/zsh'))('so does zsh, at a real prompt, and a path after "="', async () => {
  const box = sandbox({
    'loopkeeper.yaml': 'jobs: { digest: {} }',
    // Ctrl-T saves the line as it stands, and clears it.
    'setup.zsh': `autoload compinit; compinit -u -D; source <(loopkeeper completion zsh)
      save() { print -r -- $BUFFER >> typed; BUFFER= }; zle -N save; bindkey -e; bindkey '^T' save; print ready`,
    'try.zsh': `zmodload zsh/zpty; zpty shell zsh -f -i
      zpty -w shell 'source setup.zsh'; zpty -r shell seen '*ready*'
      for words; do zpty -w -n shell "$words"$'\\t\\x14'; done
      zpty -w shell 'print $((6 * 7))done'; zpty -r shell seen '*42done*'; zpty -d shell`,
  });
  await box.shell("zsh -f try.zsh 'loopkeeper directives re' 'loop-run --fo' 'loop-run d' 'loop-run x --event=setu'");
  expect(box.read('typed')).toBe(
    'loopkeeper directives remove \nloop-run --force \nloop-run digest \nloop-run x --event=setup.zsh \n',
  );
});
