export const STALE_CLASSES = [
  'shipped_but_listed',
  'dated_headers',
  'dead_pointers',
  'ambient_size',
  'semantic_claims',
] as const;

/** A message names dates and not ages, so that it stays the same from one night to the next. */
export type Finding = { class: (typeof STALE_CLASSES)[number]; file: string; line: number; message: string };

export const findingText = ({ file, line, class: kind, message }: Finding): string =>
  `${file}:${line}: ${kind}: ${message}`;
