import { sandbox } from './sandbox.ts';

/** A time in March 2026, as `02T07:00`. */
export const at = (time) => Date.parse(`2026-03-${time}Z`);

export const NOTIFY = { command: '[ ! -e down ] && { cat; printf "\\f"; } >> mail' };

/** A workspace whose alerts land in a file. `history` gives each job's runs, as times or as seeds. */
export async function watched(jobs, history = {}, more = {}) {
  const box = sandbox({ 'loopkeeper.yaml': JSON.stringify({ timezone: 'UTC', notify: NOTIFY, jobs, ...more }) });
  for (const [job, runs] of Object.entries(history)) {
    await box.seed(
      job,
      runs.map((run) => (typeof run === 'string' ? { at: at(run) } : run)),
    );
  }
  return box;
}

export const tick = (box, time, flags = '') => box.run(`freshness-watchdog --json --at 2026-03-${time}Z${flags}`);

/** The messages that the notifier has taken. */
export const mail = (box) => (box.exists('mail') ? box.read('mail').split('\f').slice(0, -1) : []);
