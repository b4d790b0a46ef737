// Fails when an import under src/ points up or across the layers, or from one loop into another.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';

const LAYERS = [
  ['cli', 'serve'],
  ['loops'],
  ['agent'],
  ['actions'],
  ['equilibrium', 'runs', 'alerts', 'tasks'],
  ['adapters'],
  ['store'],
];

const root = process.argv[2] ?? 'src';
const depthOf = (folder) => LAYERS.findIndex((layer) => layer.includes(folder));

function objection(from, to, isDynamic) {
  const [fromFolder, fromLoop] = from.split('/');
  const [toFolder, toLoop] = to.split('/');
  if (depthOf(fromFolder) < 0) return `${fromFolder}/ is in no layer`;
  if (to === '../package.json') return undefined;
  // The command that starts a server loads it, and no other does.
  if (fromFolder === 'cli' && toFolder === 'serve' && isDynamic) return undefined;
  if (fromFolder !== toFolder) return depthOf(toFolder) > depthOf(fromFolder) ? undefined : 'imports must point down';
  return fromFolder === 'loops' && fromLoop !== toLoop ? "loops do not share each other's code" : undefined;
}

for (const file of readdirSync(root, { recursive: true }).filter((name) => name.endsWith('.ts'))) {
  const source = readFileSync(path.join(root, file), 'utf8');
  for (const [statement, specifier] of source.matchAll(/(?:from|import)\s*\(?\s*['"](\.[^'"]+)['"]/g)) {
    const target = path.join(path.dirname(file), specifier);
    const problem = objection(file, target, statement.includes('('));
    if (!problem) continue;
    console.error(`${root}/${file} imports ${target}: ${problem}`);
    process.exitCode = 1;
  }
}
