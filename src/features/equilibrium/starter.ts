// Eight dimensions to start from, and made-up inputs for them. examples/equilibrium/ shows the same.

import fs from 'node:fs';
import path from 'node:path';
import { addDays } from '../../base/clock.ts';
import { refusal } from '../../base/errors.ts';
import { appendDurably, makePrivate, readText } from '../../base/files.ts';
import { editConfig } from '../../config/edit/edit.ts';
import { CONFIG_FILE, requireGoodConfig } from '../../config/workspace.ts';
import { today } from '../../core/workspace/memory.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { Guard } from './controls.ts';
import { dimensionsOf } from './dimensions.ts';

export const STARTER_DIMENSIONS = {
  sleep: {
    file: 'signals/sleep.csv',
    value: 'asleep',
    unit: 'hours',
    date: 'date',
    take: 'mean',
    lastDays: 3,
    scale: { 5: 0, 7.5: 100 },
    weight: 20,
    layer: 'physiological',
    modes: { recovery: 1.5 },
    minThreshold: 60,
    maxThreshold: 84,
  },
  training: {
    file: 'signals/training.jsonl',
    value: 'minutes',
    unit: 'minutes',
    date: 'start',
    take: 'sum',
    lastDays: 7,
    scale: { 0: 0, 150: 100, 600: 100, 900: 50 },
    maxAgeHours: 168,
    weight: 10,
    layer: 'physiological',
    modes: { crunch: 0.5, recovery: 0.5 },
    minThreshold: 50,
    maxThreshold: 90,
  },
  commitments: { from: 'tasks', weight: 15, modes: { crunch: 1.5, vacation: 0.25 } },
  inbox: {
    file: 'signals/inbox.json',
    value: 'unread',
    unit: 'unread',
    date: 'checked',
    scale: { 10: 100, 100: 0 },
    maxAgeHours: 12,
    weight: 10,
    modes: { recovery: 0.5, vacation: 0 },
    cooldownHours: 2,
  },
  calendar: {
    file: 'signals/calendar.csv',
    value: 'length',
    unit: 'hours',
    date: 'start',
    take: 'sum',
    nextDays: 3,
    scale: { 6: 100, 18: 0 },
    weight: 10,
    modes: { vacation: 0 },
  },
  relationships: {
    file: 'signals/relationships.csv',
    value: 'felt',
    date: 'date',
    take: 'mean',
    lastDays: 14,
    scale: { close: 100, fine: 70, distant: 30 },
    maxAgeHours: 336,
    weight: 15,
    layer: 'social',
    modes: { crunch: 0.75, recovery: 1.5, vacation: 1.5 },
    cooldownHours: 12,
  },
  goals: {
    file: 'signals/goals.json',
    where: { status: 'active' },
    value: 'pace',
    unit: 'percent',
    take: 'mean',
    scale: { 0: 0, 100: 100 },
    maxAgeHours: 336,
    weight: 10,
    layer: 'growth',
    modes: { crunch: 1.5, vacation: 0.25 },
  },
  system_health: { from: 'runs', scale: { 50: 0, 100: 100 }, weight: 10, cooldownHours: 2 },
};

/** The files that those dimensions name, with dates that lead up to `today`. */
export function exampleSignals(today: string): Record<string, string> {
  const day = (offset: number): string => addDays(today, offset);
  const lines = (...rows: string[]): string => `${rows.join('\n')}\n`;
  const workout = (offset: number, sport: string, minutes: number): string =>
    JSON.stringify({ start: `${day(offset)}T07:15`, sport, minutes });
  const goals = [
    { name: 'Ship the importer', status: 'active', pace: 90 },
    { name: 'Run 10 km', status: 'active', pace: 65 },
    { name: 'Move the backups', status: 'done', pace: 100 },
  ];
  return {
    'signals/sleep.csv': lines(
      'date,asleep',
      ...['7:40', '7:05', '6:50', '6:10', '5:45', '6:20', '6:40'].map((asleep, i) => `${day(i - 6)},${asleep}`),
    ),
    'signals/training.jsonl': lines(workout(-8, 'ride', 90), workout(-5, 'run', 40), workout(-2, 'ride', 80)),
    'signals/inbox.json': lines(JSON.stringify({ checked: today, unread: 64 }, null, 2)),
    'signals/calendar.csv': lines(
      'start,title,length',
      `${day(0)} 10:00,Planning,1:30`,
      `${day(1)} 09:00,Workshop,6:00`,
      `${day(2)} 14:00,"Review, second round",1:00`,
      `${day(5)} 11:00,Dentist,0:45`,
    ),
    'signals/relationships.csv': lines(
      'date,with,felt',
      `${day(-9)},family,close`,
      `${day(-4)},friends,fine`,
      `${day(-1)},team,fine`,
    ),
    'signals/goals.json': lines(JSON.stringify({ goals }, null, 2)),
  };
}

const IGNORED = '/signals/';

/** `examples` are the made-up inputs that were written, relative to the workspace. */
type Started = { dimensions: string[]; examples: string[] };

/** Declares the starter dimensions. It overwrites nothing, and adds no equilibrium gate. */
export async function initEquilibrium(store: Store, guard: Guard, { examples = true } = {}): Promise<Started> {
  const schema = await store.features.configSchema();
  guard(store);
  requireGoodConfig(store);
  if (dimensionsOf(store.config).length > 0) {
    throw refusal(`${CONFIG_FILE} already declares dimensions, so nothing was changed.`);
  }
  editConfig(store, [{ path: ['equilibrium', 'dimensions'], value: STARTER_DIMENSIONS }], schema);
  const inHome = (file: string): string => path.join(store.home, file);
  const files = Object.entries(examples ? exampleSignals(today(store)) : {}).filter(
    ([file]) => !fs.existsSync(inHome(file)),
  );
  if (!store.dryRun) {
    ignoreSignals(inHome('.gitignore'));
    for (const [file, text] of files) {
      makePrivate(inHome(file));
      appendDurably(inHome(file), text);
    }
  }
  return { dimensions: Object.keys(STARTER_DIMENSIONS), examples: files.map(([file]) => file) };
}

/** A workspace is often a repository, and real inputs will take the place of the examples. */
function ignoreSignals(file: string): void {
  const ignores = readText(file) ?? '';
  if (!ignores.split('\n').includes(IGNORED)) appendDurably(file, `${/[^\n]$/.test(ignores) ? '\n' : ''}${IGNORED}\n`);
}
