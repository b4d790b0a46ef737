// Fails when an import under src/ points up the layers, reaches a feature that its manifest does not name, or is part
// of a cycle.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';

const LAYERS = [['app'], ['features'], ['kit'], ['core'], ['adapters'], ['ledger', 'config'], ['base']];

const read = (file) => readFileSync(path.join('src', file), 'utf8');
const depthOf = (folder) => LAYERS.findIndex((layer) => layer.includes(folder));

function complain(message) {
  console.error(message);
  process.exitCode = 1;
}

/** A type, or what `import()` loads later, is not needed to load a file, and so makes no cycle of files. */
const importsOf = (file) =>
  [...read(file).matchAll(/(?:(type \{[^}]*\} )?from |import |(import\())'(\.[^']+\.ts)'/g)].map(
    ([, isType, isLater, specifier]) => ({
      target: path.join(path.dirname(file), specifier),
      isNeeded: !isType && !isLater,
    }),
  );

function usedBy(feature) {
  const manifest = `features/${feature}/manifest.ts`;
  const [, names = ''] = (existsSync(`src/${manifest}`) && /^ {2}uses: \[([^\]]*)\]/m.exec(read(manifest))) || [];
  return names.match(/[\w-]+/g) ?? [];
}

/** The nodes around each cycle that a depth-first walk meets. */
function cyclesIn(graph) {
  const [done, cycles] = [new Set(), []];
  function visit(node, trail) {
    if (trail.includes(node)) cycles.push([...trail.slice(trail.indexOf(node)), node]);
    else if (!done.has(node)) {
      for (const next of graph.get(node) ?? []) visit(next, [...trail, node]);
      done.add(node);
    }
  }
  for (const node of graph.keys()) visit(node, []);
  return cycles;
}

const files = readdirSync('src', { recursive: true }).filter((name) => name.endsWith('.ts'));
const imports = new Map(files.map((file) => [file, importsOf(file)]));
const uses = new Map(readdirSync('src/features').map((feature) => [feature, usedBy(feature)]));
const unused = new Set([...uses].flatMap(([feature, others]) => others.map((other) => `${feature} uses ${other}`)));

function objection(from, to) {
  const [[fromLayer, feature], [toLayer, other]] = [from.split('/'), to.split('/')];
  if (fromLayer !== toLayer) return depthOf(toLayer) > depthOf(fromLayer) ? undefined : 'imports must point down';
  if (fromLayer !== 'features' || feature === other) return undefined;
  unused.delete(`${feature} uses ${other}`);
  return uses.get(feature).includes(other) ? undefined : `its manifest does not have ${other} in "uses"`;
}

for (const [file, found] of imports) {
  if (depthOf(file.split('/')[0]) < 0) complain(`src/${file} is in no layer`);
  for (const { target } of found) {
    const problem = objection(file, target);
    if (problem) complain(`src/${file} imports ${target}: ${problem}`);
  }
}
for (const claim of unused) complain(`The manifests say that ${claim}, and it does not`);
for (const cycle of cyclesIn(uses)) complain(`These features use each other: ${cycle.join(' → ')}`);
const needed = [...imports].map(([file, found]) => [
  file,
  found.flatMap(({ target, isNeeded }) => (isNeeded ? target : [])),
]);
for (const cycle of cyclesIn(new Map(needed))) complain(`These files import each other: ${cycle.join(' → ')}`);
