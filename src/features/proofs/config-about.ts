import { type Description, group, or } from '../../config/description.ts';

export const proofsAbout: Record<string, Description> = {
  ledgers: group('What workspace-upkeep does with the ledgers.'),
  'ledgers.sendCheckpoint': or(false, 'Send a signed checkpoint through the notifier once a day.'),
  'ledgers.archive': or(false, 'Move old lines to compressed archives, 8 MB at a time.'),
  'ledgers.archiveAfterDays': or(90, 'How old a line must be before it is archived.'),
};
