import * as is from '../values.ts';
import { settings } from '../values.ts';

export const proofsKeys = {
  ledgers: settings({ sendCheckpoint: is.flag, archive: is.flag, archiveAfterDays: is.whole(1) }),
};
