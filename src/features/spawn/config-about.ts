import { type Description, group, limit, optional, or, unless } from '../../config/description.ts';
import { SPAWN_DEFAULTS } from './job.ts';

export const spawnAbout: Record<string, Description> = {
  spawn: group('Helpers that "loopkeeper spawn" starts in the background.'),
  'spawn.default': unless('the only kind', 'The kind for a task whose words do not point to one.'),
  'spawn.maxRunning': or(SPAWN_DEFAULTS.maxRunning, 'The most helpers at once, of all kinds together.'),
  'spawn.maxDepth': or(SPAWN_DEFAULTS.maxDepth, 'How long a chain of helpers may get. At 1, a helper cannot spawn.'),
  'spawn.keepDays': or(SPAWN_DEFAULTS.keepDays, "How long a helper's folder is kept after its end. At least 7."),
  'spawn.kinds': group('The kinds of helper, each under a name of your choice.'),
  'spawn.kinds.NAME': group('One kind of helper. It needs a command or a loop.'),
  'spawn.kinds.NAME.command': optional('What the helper runs. The task arrives on its stdin.'),
  'spawn.kinds.NAME.loop': optional('An agent loop to run in place of a command. The task is its event.'),
  'spawn.kinds.NAME.words': unless('by its name', 'Words and phrases that route a task to this kind.'),
  'spawn.kinds.NAME.repo': optional('A git repository in which each helper gets a branch and a worktree.'),
  'spawn.kinds.NAME.maxRunning': or(
    SPAWN_DEFAULTS.perKind,
    'The most of this kind at once. A loop runs one at a time.',
  ),
  'spawn.kinds.NAME.maxDailyRuns': limit('The most helpers of this kind in a day.'),
  'spawn.kinds.NAME.timeoutSeconds': or(SPAWN_DEFAULTS.timeoutSeconds, 'How long one helper may take.'),
  'spawn.kinds.NAME.maxOutputTokens': limit("The cap on one reply of the command's model."),
  'spawn.kinds.NAME.billing': unless('as for a job', 'How the command is billed: api, subscription or none.'),
  'spawn.kinds.NAME.maxRunUsd': unless('as for a job', 'The most that one helper may spend.'),
  'spawn.kinds.NAME.cwd': unless('the workspace', "The command's folder. With a repo, it starts at the worktree."),
  'spawn.kinds.NAME.env': optional('Variables for the command.'),
  'spawn.kinds.NAME.secrets': optional('The names of the values in .env that the command gets.'),
};
