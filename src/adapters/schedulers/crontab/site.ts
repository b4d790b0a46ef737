import fs from 'node:fs';
import { ifPresent, readText, replaceFile } from '../../../base/files.ts';
import { isRecord, sha256, tryJson } from '../../../base/text.ts';
import { type Home, statePath } from '../../../config/workspace.ts';

/** A workspace as schedulers know it. */
export type Site = { home: string; id: string };

const siteFile = (workspace: Home): string => statePath(workspace, 'site.json');

/** One that is reached through a link, or has been moved, is still the same workspace. A copy is another. */
export function siteOf(workspace: Home): Site {
  const home = ifPresent(() => fs.realpathSync(workspace.home)) ?? workspace.home;
  const known = tryJson(readText(siteFile(workspace)) ?? '');
  const isSame =
    isRecord(known) &&
    (known.home === home ||
      !fs.existsSync(siteFile({ home: String(known.home) })) ||
      ifPresent(() => fs.realpathSync(String(known.home))) === home);
  return { home, id: isSame && /^[0-9a-f]{8}$/.test(String(known.id)) ? String(known.id) : sha256(home).slice(0, 8) };
}

export const rememberSite = (workspace: Home): boolean =>
  replaceFile(siteFile(workspace), JSON.stringify(siteOf(workspace)));
