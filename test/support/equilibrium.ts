import fs from 'node:fs';
import { currentSnapshot } from '../../src/features/equilibrium/snapshot.ts';
import { sandbox } from './sandbox.ts';

export const NOON = Date.parse('2026-03-14T12:00:00Z');

/** In a test, the caller is the operator. */
export const anyone = () => {};

/** A workspace with `equilibrium` as its config, on a clock that the test moves by setting `clock.now`. */
export async function balanced(equilibrium, files = {}, more = {}) {
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify({ timezone: 'UTC', equilibrium, ...more }) });
  const clock = { now: NOON };
  const signal = (file, contents) => {
    box.write(file, contents);
    fs.utimesSync(box.at(file), clock.now / 1000, clock.now / 1000);
  };
  for (const [file, contents] of Object.entries(files)) signal(file, contents);
  const reopen = (options) => box.store({ now: () => clock.now, ...options });
  return { box, clock, signal, reopen, store: await reopen() };
}

/** Dimensions whose scores are given outright, each in a file of its name: `{ sleep: [40, { weight: 2 }] }`. */
export function scoring(scores, rest = {}, more = {}) {
  const entries = Object.entries(scores).map(([name, each]) => [name, ...[each].flat()]);
  return balanced(
    { dimensions: Object.fromEntries(entries.map(([name, , keys]) => [name, { file: name, ...keys }])), ...rest },
    Object.fromEntries(entries.flatMap(([name, score]) => (score === null ? [] : [[name, String(score)]]))),
    more,
  );
}

/** How one dimension reads one file. */
export async function reading(declared, contents, file = 's.csv') {
  const { store } = await balanced({ dimensions: { d: { file, ...declared } } }, { [file]: contents });
  return (await currentSnapshot(store)).dimensions[0];
}

export const modeOf = (box, file) => (fs.statSync(box.at(file)).mode & 0o777).toString(8);
