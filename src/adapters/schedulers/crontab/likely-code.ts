// The code that a command is likely to run. An outline follows only what is sure to, but a line is better left than broken.
import fs from 'node:fs';
import path from 'node:path';
import { tryTo } from '../../../base/errors.ts';
import { allows } from '../../../base/files.ts';
import type { Env } from '../../../base/secrets/env-file.ts';
import { isRecord, tryJson } from '../../../base/text.ts';

const MOST = { pieces: 64, folders: 32, words: 400, bytes: 256 << 10 };

export const WRAPPERS =
  'flock|timeout|nice|ionice|chrt|taskset|env|nohup|setsid|stdbuf|time|chronic|cronic|run-one|exec|sudo|doas|xargs';

const SCRIPT = /\.(?:\w*sh|py|[cm]?[jt]s|rb|pl|php)$/;
const INTERPRETER = /(?:^|\/)(?:(?:ba|da|z|k)?sh|source|\.|python[\d.]*|node|ruby|perl|php)$/;
const RUNS_ANOTHER = new RegExp(String.raw`\b(?:${WRAPPERS}|(?:ba|da|z|k)?sh|source)\s`);
const FOLDER =
  /(?:\b(?:cd|pushd)(?: +-[LP-])?|\s(?:-C|--(?:chdir|directory|prefix|cwd|dir|project)))[ =]+(?:"([^"]+)"|'([^']+)'|([^\s;&|)"']+))/g;

export const expand = (text: string, env: Env): string =>
  text.replace(/\$\{?(\w+)\}?/g, (all, name) => env[name] ?? all);

/** A word of a command need not be a path, nor one that we may look at. */
const statOf = (file: string): fs.Stats | undefined => tryTo(() => fs.statSync(file));

function textIn(file: string): string | undefined {
  const stats = statOf(file);
  if (!stats?.isFile() || stats.size > MOST.bytes || !allows(file, fs.constants.R_OK)) return undefined;
  const text = fs.readFileSync(file, 'utf8');
  return text.includes('\0') ? undefined : text;
}

const bare = (source: string): string => source.replace(/^[ \t]*(?:#|\/\/).*/gm, '').replaceAll('\\\n', ' ');

const wordsIn = (text: string): string[] => text.match(/[^\s"'`;&|()<>,=[\]]+/g) ?? [];

/** The words that follow each call of a program, up to the end of its command. */
const callsOf = (program: string, text: string): string[][] =>
  [...text.matchAll(new RegExp(String.raw`(?<![\w.-])(?:${program})(?![\w./-])([^\n;&|)>]*)`, 'g'))].map(
    ([, rest = '']) => wordsIn(rest),
  );

/** The recipes of the targets among `words`, or of the default one, and of all that they need. Another may well install the crontab. */
function recipesIn(makefile: string, words: readonly string[]): string[] {
  const source = bare(makefile).replaceAll('\r', '');
  const settings = [...source.matchAll(/^(?:export +)?([\w.]+) *[:?]*= *(.*)/gm)].map((match) => match.slice(1));
  const variables = { MAKE: 'make', CURDIR: '.', ...Object.fromEntries(settings) };
  const fill = (text: string): string => text.replace(/\$[({]([\w.]+)[)}]/g, (all, name) => variables[name] ?? all);
  const rules = [...fill(fill(source)).matchAll(/^([^\s:=][^:=\n]*)::?(?![:=])([^;\n]*);?(.*(?:\n+\t.*)*)/gm)].map(
    ([, targets = '', needs = '', recipe = '']) => ({ targets: wordsIn(targets), needs: wordsIn(needs), recipe }),
  );
  const rulesFor = (name: string) =>
    rules.filter(({ targets }) =>
      targets.some((target) => {
        const [start = '', end] = target.split('%');
        return end === undefined ? name === target : name.startsWith(start) && name.endsWith(end);
      }),
    );
  const named = words.filter((word) => rulesFor(word).length > 0);
  const first =
    variables['.DEFAULT_GOAL'] ?? rules.flatMap(({ targets }) => targets).find((name) => !/^\.|%/.test(name));
  const wanted = new Set<string>(named.length > 0 ? named : [first ?? '']);
  for (const name of wanted) for (const need of rulesFor(name).flatMap(({ needs }) => needs)) wanted.add(need);
  return [...wanted].flatMap(rulesFor).map(({ recipe }) => recipe.replace(/^[ \t]*[@+-]*/gm, '').replaceAll('$$', '$'));
}

function recipes(text: string, folder: string): string[] {
  return callsOf('g?make', text).flatMap((words) => {
    const given = words.filter((_, i) => /^(?:-f|--(?:make)?file)$/.test(words[i - 1] ?? ''));
    const names = given.length > 0 ? given : ['GNUmakefile', 'makefile', 'Makefile'];
    return names.flatMap((name) => recipesIn(textIn(path.resolve(folder, name)) ?? '', words));
  });
}

function packageScripts(text: string, folder: string): string[] {
  const names = callsOf('npm|pnpm|yarn|bun|run-[sp]|npm-run-all|node +--run', text).flat();
  if (names.length === 0) return [];
  let root = folder;
  while (!statOf(path.join(root, 'package.json')) && root !== path.dirname(root)) root = path.dirname(root);
  const manifest = tryJson(textIn(path.join(root, 'package.json')) ?? '');
  const scripts = isRecord(manifest) && isRecord(manifest.scripts) ? manifest.scripts : {};
  return names
    .flatMap((name) => [`pre${name}`, name, `post${name}`].map((each) => scripts[each]))
    .flatMap((script) => (typeof script === 'string' ? `cd "${root}"\n${script}` : []));
}

/** The files of the modules that Python is told to run, or that a script imports, from a folder on its path. */
function moduleFiles(text: string): string[] {
  const run = [...text.matchAll(/\s-[A-Za-z]*?m\s*["']?([\w.]+)/g)].map(([, name = '']) => name);
  const imported = [...text.matchAll(/^[ \t]*(?:from ([\w.]+) )?import ([\w., ]+)/gm)].flatMap(
    ([, from, names = '']) => [from ?? '', ...wordsIn(names).map((name) => `${from ?? ''}.${name}`)],
  );
  const files = (names: string[], ends: string[]): string[] =>
    names.flatMap((name) => (/\w/.test(name) ? ends.map((end) => `./${name.replaceAll('.', '/')}${end}`) : []));
  const ends = ['.py', '/__init__.py'];
  return [...files(run, [...ends, '/__main__.py']), ...files(imported, ends)];
}

/** A line, then its scripts, modules, recipes and package scripts, then theirs, all without comments. */
export function likelyCode(line: string, cwd: string, env: Env): string[] {
  const pieces = [{ text: line, isCommand: true, from: [cwd] }];
  const seen = new Set<string>();
  const rooted = (word: string): string => word.replace(/^~(?=\/|$)/, env.HOME ?? '');
  const add = (text: string, isCommand: boolean, from: string[]): void => {
    if (pieces.length < MOST.pieces && !seen.has(text)) pieces.push({ text: expand(text, env), isCommand, from });
    seen.add(text);
  };

  for (const { text, isCommand, from } of pieces) {
    // Any earlier cd may be the one in force, so each folder is tried from all of them.
    let folders = from;
    for (const [, ...forms] of text.matchAll(FOLDER)) {
      const next = folders.map((folder) => path.resolve(folder, rooted(forms.join(''))));
      const found = next.filter((each) => statOf(each)?.isDirectory());
      folders = [...new Set([...found, ...folders])].slice(0, MOST.folders);
    }
    const searchPath = (name: string): string[] =>
      [
        env[name] ?? '',
        ...[...text.matchAll(new RegExp(String.raw`\b${name}=["']?([^\s"';]+)`, 'g'))].map(([, list = '']) => list),
      ]
        .flatMap((list) => list.split(':'))
        .flatMap((each) => folders.map((folder) => path.resolve(folder, rooted(each))));
    const read = (name: string, bases: readonly string[], isRun: boolean): void => {
      for (const file of new Set(bases.map((base) => path.resolve(base, name)))) {
        const source = textIn(file);
        if (source === undefined) continue;
        // A shell runs an executable file that has no #! line too.
        const isProgram = source.startsWith('#!') || (path.extname(file) === '' && allows(file, fs.constants.X_OK));
        if (isRun || isProgram || SCRIPT.test(file))
          add(bare(source), false, [...new Set([path.dirname(file), ...folders])]);
      }
    };

    const programFolders = [...new Set([...folders, ...searchPath('PATH')])];
    const named = text.split('\n').flatMap((row) => {
      const words = wordsIn(row);
      const mayRunAny = isCommand || RUNS_ANOTHER.test(row);
      return words.flatMap((word, i) => {
        const isRun = INTERPRETER.test(
          words.slice(Math.max(0, i - 4), i).findLast((each) => !each.startsWith('-')) ?? '',
        );
        return mayRunAny || isRun || SCRIPT.test(word) || (i === 0 && word.includes('/')) ? [{ word, isRun }] : [];
      });
    });
    for (const { word, isRun } of named.slice(0, MOST.words)) {
      read(rooted(word), word.includes('/') ? folders : programFolders, isRun);
      // Of "$DIR/x.sh" and "$(dirname "$0")/x.sh", only the end is known.
      const end = word.replace(/^\$[^/]*/, '');
      if (end.startsWith('/') && !statOf(end))
        for (const name of [`.${end}`, path.basename(end)]) read(name, folders, isRun);
    }
    const moduleFolders = [...searchPath('PYTHONPATH'), ...folders.map((folder) => path.join(folder, 'src'))];
    for (const file of moduleFiles(text).slice(0, MOST.words)) read(file, moduleFolders, true);
    for (const folder of folders) {
      for (const code of [...recipes(text, folder), ...packageScripts(text, folder)]) add(code, true, [folder]);
    }
  }
  return pieces.map(({ text }) => text);
}
