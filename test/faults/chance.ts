import { hash } from 'node:crypto';

/** Choices that depend only on the seed and on how many came before. */
export function chance(seed) {
  let drawn = 0;
  const fraction = () => hash('sha256', `${seed} ${drawn++}`, 'buffer').readUInt32BE() / 2 ** 32;
  return { fraction, pick: (list) => list[Math.floor(fraction() * list.length)] };
}
