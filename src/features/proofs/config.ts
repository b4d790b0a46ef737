import * as is from '../../config/values.ts';
import { settings } from '../../config/values.ts';

export const proofsKeys = {
  ledgers: settings({ sendCheckpoint: is.flag, archive: is.flag, archiveAfterDays: is.whole(1) }),
};
