import { type Settings, section, withDefault } from '../../config/shape.ts';
import * as is from '../../config/values.ts';

export const LEDGERS = section('What workspace-upkeep does with the ledgers.', {
  sendCheckpoint: withDefault(is.flag, false, 'Send a signed checkpoint through the notifier once a day.'),
  archive: withDefault(is.flag, false, 'Move old lines to compressed archives, 8 MB at a time.'),
  archiveAfterDays: withDefault(is.whole(1), 90, 'How old a line must be before it is archived.'),
});

export const keys = { ledgers: LEDGERS };

declare module '../../config/schema.ts' {
  interface Config extends Settings<typeof keys> {}
}
