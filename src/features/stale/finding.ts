type StaleClass = 'shipped_but_listed' | 'dated_headers' | 'dead_pointers' | 'ambient_size' | 'semantic_claims';

/** A message names dates and not ages, so that it stays the same from one night to the next. */
export type StaleLine = { class: StaleClass; file: string; line: number; message: string };

export const staleLineText = ({ file, line, class: kind, message }: StaleLine): string =>
  `${file}:${line}: ${kind}: ${message}`;
