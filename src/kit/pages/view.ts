// What every view knows of where it will be shown, and the addresses and times that follow from that.
import { HOUR, iso, MINUTE, SECOND, wallClock, type Zone } from '../../base/clock.ts';
import { duration } from '../../base/format.ts';
import { sha256 } from '../../base/text.ts';
import type { Store } from '../../core/workspace/store.ts';
import { type Content, type Html, html } from './blocks.ts';

/** A file has no server behind it, so it gets no control, and no link but those within itself. */
export type View = { medium: 'server' | 'file'; now: number; zone: Zone };

export const viewOf = (store: Store, medium: View['medium']): View => ({
  medium,
  now: store.now(),
  zone: store.config.timezone,
});

export const served = (view: View, content: Content): Content => view.medium === 'server' && content;

/** A path with each of its values as one segment. */
export const address = (strings: TemplateStringsArray, ...values: string[]): string =>
  String.raw(strings, ...values.map((value) => encodeURIComponent(value.toWellFormed())));

/** A host's id for a job may hold anything. */
export const jobAnchor = (key: string): string => `job-${/^[\w.-]+$/.test(key) ? key : sha256(key).slice(0, 12)}`;

export const jobLink = (view: View, key: string, name: string): Html =>
  html`<a href="${view.medium === 'file' ? `#${jobAnchor(key)}` : address`/jobs/${key}`}">${name}</a>`;

const link = (view: View, href: string, label: Content): Content =>
  view.medium === 'file' ? label : html`<a href="${href}">${label}</a>`;

export const runLink = (view: View, run: string, label: Content): Content => link(view, address`/runs/${run}`, label);

export const actionLink = (view: View, id: string, label: Content): Content =>
  link(view, address`/actions/${id}`, label);

type Time = number | string;

const instant = (time: Time): number => (typeof time === 'string' ? Date.parse(time) : time);

const SHAPES = { minute: [0, 16], second: [0, 19], clock: [11, 19], 'hour-and-minute': [11, 16] } as const;

export function timeOf({ zone }: View, time: Time, shape: keyof typeof SHAPES = 'minute'): Html {
  const at = instant(time);
  return html`<time datetime="${iso(at)}">${wallClock(at, zone).slice(...SHAPES[shape])}</time>`;
}

/** `5 min ago` or `in 2 h`, with the time itself on hover. */
export function fromNow({ now, zone }: View, time: Time): Html {
  const at = instant(time);
  const gap = duration(Math.max(SECOND, Math.round(Math.abs(now - at) / SECOND) * SECOND));
  return html`<time title="${wallClock(at, zone)}">${at === now ? 'now' : at > now ? `in ${gap}` : `${gap} ago`}</time>`;
}

/** Limits are in seconds, so what is held against one stays in seconds for as long as that reads well. */
export const took = (ms: number): string => (ms >= MINUTE && ms < HOUR ? `${Math.round(ms / SECOND)} s` : duration(ms));

/** The script asks for the page again after `refresh` seconds, and changes what differs. */
export type Page = { title: string; tab?: string; refresh?: number; body: Content };

export const REFRESH = { running: 1, waiting: 3, resting: 15 };
