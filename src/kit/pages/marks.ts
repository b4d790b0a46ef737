// Each kind of status has a shape as well as a colour, the same in a badge, a strip of runs and a chart.
import { stateName } from '../../base/format.ts';
import { type Html, html } from './blocks.ts';

const STATES = {
  good: 'ok goal-met completed applied kept open passed healthy issue-closed none auto improving',
  bad: 'error failed orphaned goal-not-met rolled_back overdue failing stuck host-down never-ran closed critical high block tripped capped trouble',
  timeout: 'timeout timed-out',
  waiting:
    'blocked pending answered ineffective ungraded unknown over-budget low moderate escalate warn draft paused attention uncounted',
  busy: 'running applying reverting',
};

type Tone = keyof typeof STATES | 'quiet';

const TONES = new Map(
  Object.entries(STATES).flatMap(([tone, states]) => states.split(' ').map((state) => [state, tone as Tone] as const)),
);

export const toneOf = (state: string): Tone => TONES.get(state) ?? 'quiet';

/** Drawn once a page, about the origin, for `use` to place. */
export const SHAPES = html`<svg class="shapes" aria-hidden="true"><defs>
<circle id="mark-good" r="3"/>
<path id="mark-bad" d="M-3.2-3.2 3.2 3.2M3.2-3.2-3.2 3.2" stroke="currentColor" stroke-width="2" stroke-linecap="round"/>
<path id="mark-timeout" d="M0-4.8 4.8 3.8H-4.8z"/>
<path id="mark-waiting" d="M0-4.5 4.5 0 0 4.5-4.5 0z"/>
<path id="mark-busy" d="M-3-4 4 0-3 4z"/>
<circle id="mark-quiet" r="2.6" fill="none" stroke="currentColor" stroke-width="1.2"/>
</defs></svg>`;

export const mark = (tone: Tone, x: number | string, y: number): Html =>
  html`<use href="#mark-${tone}" class="${tone}" x="${x}" y="${y}"/>`;

export const icon = (tone: Tone): Html => html`<svg class="icon" aria-hidden="true">${mark(tone, 6, 6)}</svg>`;

export const badge = (state: string, label = stateName(state).replace('_', ' '), tone = toneOf(state)): Html =>
  html`<span class="badge ${tone}">${icon(tone)}${label}</span>`;

const STRIP = { places: 10, pitch: 11 };

/** Most jobs have the same strip, and the overview may draw hundreds. */
const ALL_WELL = drawStrip(Array(STRIP.places).fill('ok'));

/** Oldest first, with the newest always in the last place. */
function drawStrip(states: readonly string[]): Html {
  const first = STRIP.places - states.length + 0.5;
  const marks = states.map((state, i) => mark(toneOf(state), (first + i) * STRIP.pitch, 6));
  return html`<svg class="strip" role="img" aria-label="${states.join(', ') || 'no runs'}">${marks}</svg>`;
}

export const strip = (states: readonly string[]): Html =>
  states.length === STRIP.places && states.every((state) => state === 'ok') ? ALL_WELL : drawStrip(states);

export const legend = (states: readonly string[]): Html[] =>
  states.map((state) => html`<span>${icon(toneOf(state))}${state}</span>`);
