import { optional, type Settings, section, withDefault } from '../../config/shape.ts';
import * as is from '../../config/values.ts';

export const BACKUP = section('Where workspace-upkeep puts its backups.', {
  dir: optional(is.text, 'A folder for backups, relative to the workspace.'),
  keep: withDefault(is.whole(1), 12, "How many of the workspace's backups that folder keeps."),
  git: optional(is.text, 'A git remote for backups: a URL, or a path relative to the workspace.'),
  branch: withDefault(is.text, 'loopkeeper-backup', 'The branch of that remote. It holds nothing but backups.'),
});

export const keys = { backup: BACKUP };

declare module '../../config/schema.ts' {
  interface Config extends Settings<typeof keys> {}
}
