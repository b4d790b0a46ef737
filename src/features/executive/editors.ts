// The executive's two editors. Each sends the version that it was drawn from, so an edit made meanwhile is not lost.
import { Problem } from '../../base/errors.ts';
import type { Store } from '../../core/workspace/store.ts';
import { empty, fold, type Html, html } from '../../kit/pages/blocks.ts';
import { button, fixed, form } from '../../kit/pages/forms.ts';
import type { scheduleSettings } from '../settings/schedules.ts';
import { LONGEST_WORK_CONTEXT, readWorkContext } from './work-context.ts';

export function workContextEditor(store: Store): Html {
  const folded = (body: Html): Html =>
    fold('work-context', 'Work context: the list of work that it chooses from', body);
  try {
    const { file, content, version } = readWorkContext(store);
    // The parser drops a newline that opens a textarea.
    const field = html`<label>${file}<textarea name="content" class="source" rows="12" maxlength="${LONGEST_WORK_CONTEXT}" spellcheck="false">\n${content}</textarea></label>`;
    const call = { method: 'PUT', path: '/executive/work-context', done: 'The work context is saved.' } as const;
    return folded(form('edit-work-context', call, [fixed({ version }), field, button('Save', 'primary')], 'stack'));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return folded(empty(error.message));
  }
}

const SETTINGS = [
  ['schedule', 'Cron asks at', 'text'],
  ['hours', 'Hours', 'text'],
  ['intervalMinutes', 'Minutes between cycles', 'number'],
  ['maxDailyRuns', 'Cycles a day', 'number'],
  ['maxRunUsd', '$ a cycle', 'number'],
  ['dailyUsd', '$ a day', 'number'],
  ['workspaceDailyUsd', '$ a day, all jobs', 'number'],
  ['workspaceMonthlyUsd', '$ a month, all jobs', 'number'],
] as const;

export function settingsEditor(settings: ReturnType<typeof scheduleSettings>): Html {
  const fields = SETTINGS.map(
    ([name, label, type]) =>
      html`<label>${label}<input name="${name}" type="${type}" value="${settings[name]}"${type === 'number' && html` min="0" step="any"`}></label>`,
  );
  const call = { method: 'PUT', path: '/executive/config', done: 'The config is saved.' } as const;
  return fold('config', 'Config: its schedule and budget', [
    form(
      'edit-config',
      call,
      [fixed({ version: settings.version }), fields, button('Save', 'primary')],
      'fields settings',
    ),
    html`<p class="quiet">An emptied field goes back to its default. Commands and policy are changed only in loopkeeper.yaml.</p>`,
  ]);
}
