/** A `problem` stops something from working. A `warning` may be what the operator wants, or cannot be told for sure. */
export type SetupProblem = { status: 'problem' | 'warning'; message: string; fix: string; jobs?: string[] };

export type DoctorFinding = SetupProblem | { status: 'ok'; message: string };

export const ok = (message: string): DoctorFinding => ({ status: 'ok', message });
export const problem = (message: string, fix: string): SetupProblem => ({ status: 'problem', message, fix });
export const warning = (message: string, fix: string): SetupProblem => ({ status: 'warning', message, fix });

export const onlyWarn = (trouble: SetupProblem): SetupProblem => ({ ...trouble, status: 'warning' });

/** The troubles, or else word that there are none. */
export const orElse = (troubles: SetupProblem[], fine: string): DoctorFinding[] =>
  troubles.length > 0 ? troubles : [ok(fine)];
