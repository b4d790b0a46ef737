import type * as z from 'zod/mini';
import { billing } from '../../config/keys/job.ts';
import * as is from '../../config/values.ts';
import { named, settings } from '../../config/values.ts';

const kind = settings({
  command: is.command,
  loop: is.name,
  words: is.listOf(is.text),
  repo: is.text,
  maxRunning: is.whole(1),
  maxDailyRuns: is.whole(0),
  timeoutSeconds: is.positive,
  maxOutputTokens: is.whole(1),
  billing,
  maxRunUsd: is.dollars,
  cwd: is.text,
  env: named(is.anyText),
  secrets: is.listOf(is.variableName),
});

export const spawnKeys = {
  spawn: settings({
    kinds: named(kind),
    default: is.name,
    maxRunning: is.whole(0),
    maxDepth: is.whole(1),
    keepDays: is.whole(7),
  }),
};

export type KindConfig = z.output<typeof kind>;
