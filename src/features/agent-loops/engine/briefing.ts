// Fitting a briefing into its size: a pure function of its sections.
import { usageError } from '../../../base/errors.ts';
import { printable } from '../../../base/text.ts';

export type BriefingSection = { title: string; text: string } & (
  | { /** The operator's own words, which are never cut. */ is: 'order' }
  | { /** A directive or a comment: whole, or else left for a later run. */ is: 'message'; id: string }
  | { /** Untrusted, and cut to its share. */ is: 'data'; keep?: 'end'; id?: string }
);

type Briefing = { text: string /** The ids of the messages in it. */; ids: string[]; cut: string[] };

/** Untrusted text, which cannot close the tag that marks it as such. */
export const asData = (title: string, text: string): string =>
  `<data name=${JSON.stringify(title.replaceAll('<', ''))}>\n${printable(text).replace(/<(?=\s*\/?\s*data\b)/gi, '‹')}\n</data>`;

const render = (section: BriefingSection): string =>
  section.is === 'data' ? asData(section.title, section.text) : `## ${section.title}\n\n${printable(section.text)}`;

const sizeOf = (section: BriefingSection): number => render(section).length + 2;

function shorten(section: BriefingSection & { is: 'data' }, size: number): BriefingSection | undefined {
  const notice = `[Cut to fit: this is the ${section.keep ?? 'start'} of ${section.text.length} characters.]`;
  const room = size - sizeOf({ ...section, text: notice }) - 1;
  if (room < 0) return undefined;
  const { text, keep } = section;
  const kept = keep ? `${notice}\n${text.slice(text.length - room)}` : `${text.slice(0, room)}\n${notice}`;
  return { ...section, text: kept.toWellFormed() };
}

/** Orders come first, then messages, which leave the data up to half. The data shares the rest, the smallest served first. */
export function fitBriefing(given: readonly BriefingSection[], chars: number): Briefing {
  const sections = given.filter(({ text }) => text.trim() !== '');
  const fitted = new Map<BriefingSection, BriefingSection>();
  let left = chars;
  const take = (section: BriefingSection, as: BriefingSection | undefined): void => {
    if (!as) return;
    fitted.set(section, as);
    left -= sizeOf(as);
  };

  for (const section of sections) if (section.is === 'order') take(section, section);
  if (left < 0) {
    throw usageError(`Its prompt, goal and criteria take ${chars - left} characters, and briefingChars is ${chars}.`);
  }
  const data = sections.filter((section) => section.is === 'data').sort((a, b) => sizeOf(a) - sizeOf(b));
  const reserved = Math.min(
    left / 2,
    data.reduce((sum, section) => sum + sizeOf(section), 0),
  );
  for (const section of sections)
    if (section.is === 'message' && left - sizeOf(section) >= reserved) take(section, section);
  for (const [i, section] of data.entries()) {
    const share = Math.floor(left / (data.length - i));
    take(section, sizeOf(section) <= share ? section : shorten(section, share));
  }

  const kept = sections.flatMap((section) => fitted.get(section) ?? []);
  return {
    text: kept.map(render).join('\n\n'),
    ids: kept.flatMap((section) => ('id' in section && section.id) || []),
    cut: sections.filter((section) => fitted.get(section) !== section).map(({ title }) => title),
  };
}
