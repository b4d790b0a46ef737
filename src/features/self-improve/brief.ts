// Ranks the evidence into a prompt of bounded size: a pure function.
import { groupBy } from '../../base/lists.ts';
import type { Item } from './gather.ts';

const BRIEF_CHARACTERS = 7000;

/** For the line that says what was left out. */
const RESERVE = 250;

export type ImprovementEvidence = Item & { id: string };

export type Brief = { text: string; evidence: ImprovementEvidence[]; leftOut: Item[] };

/** Every line starts with our own mark, so nothing that a job printed can pose as an item. */
function render({ id, kind, text, detail = [] }: ImprovementEvidence): string {
  return [`[${id}] ${kind}: ${text}`, ...detail.map((line) => `  | ${line}`)].join('\n');
}

/** Takes whole items, the weightiest first. One that does not fit is left out, and smaller ones may still follow. */
export function writeBrief(heading: string, items: readonly Item[]): Brief {
  const [evidence, leftOut, lines]: [ImprovementEvidence[], Item[], string[]] = [[], [], [heading]];
  let room = BRIEF_CHARACTERS - RESERVE - heading.length;
  for (const item of items.toSorted((a, b) => b.weight - a.weight)) {
    const numbered = { id: `E${evidence.length + 1}`, ...item };
    const text = render(numbered);
    if (text.length + 1 > room) leftOut.push(item);
    else {
      room -= text.length + 1;
      evidence.push(numbered);
      lines.push(text);
    }
  }
  return { text: [...lines, ...(leftOut.length > 0 ? [leftOutText(leftOut)] : [])].join('\n'), evidence, leftOut };
}

export function leftOutText(items: readonly Item[]): string {
  const counts = [...groupBy(items, ({ kind }) => kind)].map(([kind, group]) => `${group.length} of the kind ${kind}`);
  return `Left out for lack of room: ${counts.join(', ')}.`;
}
