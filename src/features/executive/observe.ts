// What a cycle gathers before it orients, and what of that has changed while it waited for an answer.
import fs from 'node:fs';
import path from 'node:path';
import { DAY, dayOf, HOUR, wallMinute } from '../../base/clock.ts';
import { messageOf } from '../../base/errors.ts';
import { readRange, resolvePath, sizeOf } from '../../base/files.ts';
import { sha256 } from '../../base/text.ts';
import type { Workspace } from '../../config/workspace.ts';
import { dailyMemoryFile } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { BriefingSection } from '../agent-loops/engine/briefing.ts';
import { data, order, type Setting } from '../agent-loops/engine/context.ts';
import { jobRows } from '../agent-loops/engine/rows.ts';
import { EXECUTIVE } from '../agent-loops/manifest.ts';
import { blockedCycles, gapsAddressed, linesOfRun } from '../agent-loops/queries.ts';
import { isNamedAsSecret } from '../agent-loops/tools/confine.ts';
import { decoderFor } from '../agent-loops/tools/file-lines.ts';
import { cooldownHours, currentSnapshot, snapshotForRun } from '../equilibrium/snapshot.ts';
import { EXECUTIVE_SETTINGS } from './config.ts';
import { gapName, ROLE } from './prompts.ts';

const LONGEST_COOLDOWN_MS = 60 * DAY;

const NOTES = ['workContext', 'identity', 'reflection'] as const;

export function noteFile(workspace: Workspace, which: (typeof NOTES)[number]): string {
  const given = workspace.config.executive?.[which];
  return given
    ? resolvePath(given, workspace.home, workspace.env)
    : path.join(workspace.memory, EXECUTIVE_SETTINGS.defaults[which]);
}

/** Each gap that is still left alone, and until when. */
export function cooldowns(store: Store): Map<string, number> {
  const dimensions = Object.keys(store.config.equilibrium?.dimensions ?? {});
  const ends = [...gapsAddressed(store, EXECUTIVE, store.now() - LONGEST_COOLDOWN_MS)].map(
    ([gap, at]): [string, number] => {
      const dimension = dimensions.find((name) => gapName(name) === gap);
      const hours = dimension ? cooldownHours(store.config, dimension) : store.config.executive?.cooldownHours;
      return [gap, at + (hours ?? EXECUTIVE_SETTINGS.defaults.cooldownHours) * HOUR];
    },
  );
  return new Map(ends.filter(([, until]) => until > store.now()));
}

function newestIn(place: string): string {
  if (!fs.statSync(place).isDirectory()) return place;
  const files = fs
    .readdirSync(place, { withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.name.startsWith('.') && !isNamedAsSecret(entry.name))
    .map(({ name }) => ({ file: path.join(place, name), at: fs.statSync(path.join(place, name)).mtimeMs }));
  return files.sort((a, b) => b.at - a.at)[0]?.file ?? place;
}

type Source = { title: string; file: string; keep?: 'end'; listed?: boolean };

/** No more is read than could be shown. A file that the operator listed is missed aloud. */
function fileSection({ store, loop }: Setting, { title, file: place, keep, listed }: Source): BriefingSection {
  if (!listed && !fs.existsSync(place)) return data(title, '');
  try {
    const file = newestIn(place);
    if (!fs.statSync(file).isFile()) throw new Error('it is not a file, or is a folder with none');
    // What is cut here could be half a secret, so more is read than the briefing will keep.
    const length = Math.min(sizeOf(file), 8 * loop.briefingChars);
    const text = decoderFor(readRange(file, 0, 8192)).decode(readRange(file, keep ? sizeOf(file) - length : 0, length));
    return { is: 'data', title: `${title}: ${file}`, text, keep };
  } catch (error) {
    store.warn(`${EXECUTIVE}: ${place} cannot be read: ${messageOf(error)}`);
    return data(`${title}: ${place}`, 'This could not be read, so what it says is unknown.');
  }
}

function sources(store: Store): Source[] {
  const { executive = {}, timezone } = store.config;
  const lastNight = dayOf(store.now(), timezone).start - 1;
  const notes = NOTES.map((which) => ({
    title: which === 'workContext' ? 'work context' : which,
    file: noteFile(store, which),
    listed: which in executive,
  }));
  const days = [lastNight, store.now()].map((at) => dailyMemoryFile({ ...store, now: () => at }));
  const listed = (executive.files ?? []).map((file) => resolvePath(file, store.home, store.env));
  return [
    ...notes,
    ...days.map((file): Source => ({ title: 'memory', file, keep: 'end' })),
    ...listed.map((file): Source => ({ title: 'listed file', file, keep: 'end', listed: true })),
  ];
}

async function gapSection({ store, record, signal }: Setting): Promise<BriefingSection> {
  const snapshot = await (record ? snapshotForRun(store, record.run, signal) : currentSnapshot(store));
  const cooling = cooldowns(store);
  const gaps = (snapshot?.topGaps ?? [])
    .filter(({ dimension }) => !cooling.has(gapName(dimension)))
    .map(
      ({ dimension, score, severity, gap, suggestedEscalation }) =>
        `${dimension}: ${score} of 100, ${severity}, level ${suggestedEscalation}. ${gap}`,
    );
  return data(`equilibrium in ${snapshot?.mode} mode: the top gaps, worst first`, gaps.join('\n'));
}

/** For a run that goes on from another whose conversation it does not have. */
function earlierCycle(store: Store, run: string): BriefingSection {
  const said = linesOfRun(store, run).flatMap((line) => {
    if (line.type === 'loop.began' && 'from' in line.trigger)
      return `the operator's ${line.trigger.kind}: ${line.trigger.content}`;
    if (line.type === 'loop.phase' && line.phase !== 'observe' && line.phase !== 'log')
      return `${line.phase}: ${line.content}`;
    return line.type === 'loop.reported' ? `report: ${line.content}` : [];
  });
  return data(`the earlier cycle ${run}, whose tool ids cannot be cited`, said.join('\n\n'));
}

/** What a cycle is for, which comes before what it has observed. */
export const purpose = ({ store, trigger }: Setting): BriefingSection[] => [
  order('Your role', ROLE),
  order(
    'A follow-up from the operator, which is the work of this cycle',
    trigger.kind === 'followup' ? trigger.content : '',
  ),
  ...('from' in trigger ? [earlierCycle(store, trigger.from)] : []),
];

export async function observeWorkspace(setting: Setting): Promise<BriefingSection[]> {
  const { store } = setting;
  const cooling = [...cooldowns(store)].map(
    ([gap, until]) => `${gap}, until ${wallMinute(until, store.config.timezone)}`,
  );
  const open = blockedCycles(store).flatMap(
    ({ answer, conclusion }) => (answer === null && conclusion?.question) || [],
  );
  return [
    ...sources(store).map((source) => fileSection(setting, source)),
    await gapSection(setting),
    data('gaps that are cooling down', cooling.join('\n')),
    data('questions that already wait for the operator, and must not be asked again', open.join('\n')),
    data('job health', jobRows(store).join('\n')),
  ];
}

/** A digest of each source that says anything, by its title. */
export const digestsOf = (sources: readonly BriefingSection[]): Record<string, string> =>
  Object.fromEntries(sources.flatMap(({ title, text }) => (text.trim() ? [[title, sha256(text)]] : [])));

/** With no digests from `before`, every source counts as changed. */
export function changesSince(
  before: Record<string, string> = {},
  sources: readonly BriefingSection[],
): BriefingSection[] {
  const now = digestsOf(sources);
  const changed = sources.filter(({ title }) => title in now && now[title] !== before[title]);
  const gone = Object.keys(before).filter((title) => !(title in now));
  if (changed.length + gone.length === 0) return [];
  return [
    order('What has changed', 'The data that follows replaces what you were given under the same names.'),
    ...changed,
    data('names whose data is now empty or gone, and no longer holds', gone.join('\n')),
  ];
}
