import * as is from '../values.ts';

export const billing = is.oneOf('api', 'subscription', 'none');

/** When a job starts and how far it may go. An agent loop's front matter takes these too. */
export const runKeys = {
  schedule: is.schedule,
  cwd: is.text,
  env: is.named(is.anyText),
  secrets: is.listOf(is.variableName),
  enabled: is.flag,
  hours: is.hours,
  intervalMinutes: is.nonNegative,
  maxDailyRuns: is.whole(0),
  timeoutSeconds: is.positive,
  maxOutputTokens: is.whole(1),
  model: is.text,
  maxRunUsd: is.dollars,
  catchUp: is.flag,
  lock: is.name,
  graceMinutes: is.nonNegative,
  watch: is.flag,
};
