// Writes what follows from the declarations: the config's JSON Schema, its reference in docs/config.md, and the launchers.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { bin } from '../package.json';
import { FEATURES } from '../src/app/registry.ts';
import { groupBy } from '../src/base/lists.ts';
import { configJsonSchema } from '../src/config/json-schema.ts';
import type { Section, Shape } from '../src/config/shape.ts';

type Row = { key: string; rest: string };

const GENERATED = /(?<=<!-- npm run generate writes from here -->\n)[\s\S]*(?=<!-- to here -->)/;

const isGroup = (shape: Shape): boolean => shape.is === 'section' || (shape.is === 'named' && isGroup(shape.item));

function rowsOf(shape: Shape, key: string): Row[] {
  if (shape.is === 'section')
    return Object.entries(shape.keys).flatMap(([name, child]) => rowsOf(child, `${key}.${name}`));
  if (shape.is === 'named' && isGroup(shape)) return rowsOf(shape.item, `${key}.NAME`);
  return [{ key, rest: `${shape.otherwise ?? `\`${shape.default}\``} | ${shape.about?.replaceAll('|', '\\|')}` }];
}

/** What several kinds of action have alike is told once, and first. */
function withKindsJoined(rows: Row[]): Row[] {
  const general = ({ key, rest }: Row): Row => ({ key: key.replace(/^policy\.\w+/, 'policy.KIND'), rest });
  const alike = [...groupBy(rows, (row) => JSON.stringify(general(row))).values()];
  return [
    ...alike.flatMap(([first, second]) => (first && second ? general(first) : [])),
    ...alike.filter(({ length }) => length === 1).flat(),
  ];
}

function table(rows: Row[]): string {
  const lines = withKindsJoined(rows).map(({ key, rest }) => `| \`${key}\` | ${rest} |`);
  return ['| Key | Default | Meaning |', '| --- | --- | --- |', ...lines].join('\n');
}

export function withReference(page: string, { keys }: Section): string {
  const top = Object.entries(keys);
  const parts = [
    table(top.flatMap(([key, shape]) => (isGroup(shape) ? [] : rowsOf(shape, key)))),
    ...top.flatMap(([key, shape]) => (isGroup(shape) ? [`### ${key}`, shape.about, table(rowsOf(shape, key))] : [])),
  ];
  if (!GENERATED.test(page)) throw new Error('docs/config.md has lost the comments around its reference.');
  return page.replace(GENERATED, () => `\n${parts.join('\n\n')}\n\n`);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const schema = await FEATURES.configSchema();
  writeFileSync('loopkeeper.schema.json', JSON.stringify(configJsonSchema(schema), null, 2));
  writeFileSync('docs/config.md', withReference(readFileSync('docs/config.md', 'utf8'), schema));
  for (const [name, file] of Object.entries(bin))
    writeFileSync(file, `#!/usr/bin/env node\nrequire('../dist/main.cjs')('${name}');\n`, { mode: 0o755 });
}
