import { ANY_HOST } from '../../adapters/hosts/kinds.ts';
import type { Pause } from '../../core/workspace/kill-switch.ts';
import { commandButton } from '../../kit/pages/forms.ts';
import type { Content } from '../../kit/pages/markup.ts';

/** For the workspace, or with `job` for that job. A pause that lets runs finish can still be made a full stop. */
export function pauseControls(pause: Pause | undefined, job?: string): Content {
  const which = job === undefined ? {} : { job };
  const confirm = job
    ? `Pause ${job}, and end its run?`
    : `Pause every job that loopkeeper runs, and end their runs? Another scheduler's jobs, such as ${ANY_HOST}'s, go on.`;
  return [
    pause
      ? commandButton('resume', 'Resume', { path: '/resume', done: 'Resumed.' }, which, 'primary')
      : commandButton(
          'drain',
          'Pause',
          { path: '/pause', done: 'Paused. What loopkeeper is running may finish.' },
          { ...which, drain: true },
        ),
    pause?.drain !== false &&
      commandButton(
        'stop',
        'Stop now',
        { path: '/pause', done: 'Paused. What loopkeeper is running ends within 5 s.', confirm },
        which,
        'danger',
      ),
  ];
}
