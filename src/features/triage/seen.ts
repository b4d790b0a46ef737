// state/triage.json: how each issue stood when it was last written about, so that an unchanged one is left alone.
import * as z from 'zod/mini';
import type { Issue } from '../../adapters/github/records.ts';
import { refOf } from '../../adapters/github/records.ts';
import { fault } from '../../base/errors.ts';
import { readBytes, replaceFile } from '../../base/files.ts';
import { sha256, tryJson } from '../../base/text.ts';
import { statePath, type Workspace } from '../../config/workspace.ts';
import { dailyMemoryTags, today } from '../../core/workspace/memory.ts';

/** An issue that was only `listed`, for want of a model, still gets its draft once there is one. */
type Treatment = 'drafted' | 'listed';

const seenSchema = z.object({
  v: z.literal(1),
  issues: z.record(z.string(), z.object({ tag: z.string(), on: z.string() })),
});

const fileOf = (workspace: Workspace): string => statePath(workspace, 'triage.json');
const keyOf = (issue: Issue, how: Treatment): string => `${refOf(issue).toLowerCase()} ${how}`;

/** Reactions and age move an issue's rank, and change nothing that a draft says. */
export function tagOf(issue: Issue, how: Treatment): string {
  const { title, body, labels, comments } = issue;
  return `${how}=${sha256(JSON.stringify([keyOf(issue, how), title, body, labels.toSorted(), comments]).normalize()).slice(0, 12)}`;
}

function readSeen(workspace: Workspace): z.output<typeof seenSchema> {
  const bytes = readBytes(fileOf(workspace));
  const { data } = seenSchema.safeParse(bytes ? tryJson(bytes.toString()) : { v: 1, issues: {} });
  if (data) return data;
  throw fault(`${fileOf(workspace)} is damaged. Restore it, or delete it to have the top issues drafted again.`);
}

/** Gives the day on which an issue, as it now stands, was treated so. Today's memory covers a crash before `remember`. */
export function lookBack(workspace: Workspace, how: Treatment): (issue: Issue) => string | undefined {
  const { issues } = readSeen(workspace);
  const todays = dailyMemoryTags(workspace);
  return (issue) => {
    const [tag, before] = [tagOf(issue, how), issues[keyOf(issue, how)]];
    return before?.tag === tag ? before.on : todays.includes(tag) ? today(workspace) : undefined;
  };
}

export function remember(workspace: Workspace, issues: readonly Issue[], how: Treatment): void {
  const seen = readSeen(workspace);
  const news = issues.filter((issue) => seen.issues[keyOf(issue, how)]?.tag !== tagOf(issue, how));
  if (news.length === 0) return;
  for (const issue of news) seen.issues[keyOf(issue, how)] = { tag: tagOf(issue, how), on: today(workspace) };
  replaceFile(fileOf(workspace), `${JSON.stringify(seen, null, 2)}\n`);
}
