/** A `problem` stops something from working. A `warning` may be what the operator wants, or cannot be told for sure. */
export type Trouble = { status: 'problem' | 'warning'; message: string; fix: string; jobs?: string[] };

export type Finding = Trouble | { status: 'ok'; message: string };

export const ok = (message: string): Finding => ({ status: 'ok', message });
export const problem = (message: string, fix: string): Trouble => ({ status: 'problem', message, fix });
export const warning = (message: string, fix: string): Trouble => ({ status: 'warning', message, fix });

export const onlyWarn = (trouble: Trouble): Trouble => ({ ...trouble, status: 'warning' });

/** The troubles, or else word that there are none. */
export const orElse = (troubles: Trouble[], fine: string): Finding[] => (troubles.length > 0 ? troubles : [ok(fine)]);
