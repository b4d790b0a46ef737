// What the meter has changed in a job's environment, so that a process inside the job can undo that.
import type { Env } from '../base/secrets/env-file.ts';
import { isRecord, tryJson } from '../base/text.ts';

const METER_VARIABLE = 'LOOPKEEPER_METER';

export type MeterMark = {
  home: string;
  job: string;
  run: string;
  /** The meter's address, with the secret that it answers to. */
  base: string;
  /** The folders of shims that lead the PATH. */
  shims: string[];
  was: Env;
  set: Env;
};

export function markIn(env: Env): MeterMark | undefined {
  const mark = env[METER_VARIABLE] && tryJson(env[METER_VARIABLE]);
  return isRecord(mark) && isRecord(mark.was) && isRecord(mark.set) ? (mark as MeterMark) : undefined;
}

export function marked(env: Env, set: Env, mark: Omit<MeterMark, 'was' | 'set'>): Env {
  const was = Object.fromEntries([...Object.keys(set), 'PATH', METER_VARIABLE].map((name) => [name, env[name]]));
  const path = mark.shims.length > 0 ? { PATH: [...mark.shims, env.PATH].join(':') } : {};
  return { ...env, ...set, ...path, [METER_VARIABLE]: JSON.stringify({ ...mark, was, set }) };
}

/** The environment as it would be without the meter. What the job has changed since is kept. */
export function unmarked(env: Env, { was, set, shims }: MeterMark): Env {
  const ours = Object.keys({ ...was, ...set }).filter((name) => name !== 'PATH' && env[name] === set[name]);
  const folders = env.PATH?.split(':').filter((folder) => !shims.includes(folder));
  const restored = Object.fromEntries([...ours, METER_VARIABLE].map((name) => [name, was[name]]));
  const all = Object.entries({ ...env, ...restored, PATH: folders?.join(':') });
  return Object.fromEntries(all.filter(([, value]) => value !== undefined));
}

/** One of our commands inside a metered job records its own calls, which the job's meter would then count again. */
export function outsideMeter(env: Env, home: string): Env {
  const mark = markIn(env);
  return mark?.home === home ? unmarked(env, mark) : env;
}
