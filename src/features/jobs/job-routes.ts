// The workspace as a whole, and its jobs.

import { isAgent } from '../../config/features.ts';
import { withActions } from '../../core/actions/kinds/kinds.ts';
import { jobStory } from '../../core/actions/story.ts';
import { type Status, statusJson, statusOf } from '../../core/health/status.ts';
import type { Store } from '../../core/workspace/store.ts';
import { startCommand } from '../../kit/api/child.ts';
import { orSalvage } from '../../kit/api/damage.ts';
import { force, trigger } from '../../kit/api/launch.ts';
import { found, jobNamed, withSoundConfig } from '../../kit/api/named.ts';
import { listed, paged, paging, resultPage } from '../../kit/api/paging.ts';
import type { Visit } from '../../kit/api/route.ts';
import { route } from '../../kit/api/route.ts';
import * as shape from '../../kit/api/shapes.ts';
import { anyObject, flag, list, object, optional, orNull, text } from '../../kit/api/shapes.ts';
import * as is from '../../kit/fields.ts';
import { maybe } from '../../kit/fields.ts';
import { changeSchedule, JOB_FIELDS, requireScheduled, scheduleSettings } from '../settings/schedules.ts';
import { commandFor } from './loop-run.ts';

const oneJob = maybe('only this job (default: the whole workspace)', is.line(80));

const statusFor = (visit: Visit): Promise<Status> => orSalvage(visit, async () => statusOf(await visit.read()));

const scheduled = (store: Store, job: string): string => found(() => requireScheduled(store, job));

export const JOB_ROUTES = [
  route('GET /status', {
    summary: 'Every job, the budget, and what needs the operator',
    gives: {
      at: text,
      jobs: list(object(shape.job)),
      spend: anyObject,
      uncounted: list(anyObject),
      pauses: list(anyObject),
      pending: list(object(shape.action)),
      alerts: list(object(shape.alert)),
      configProblem: orNull(text),
    },
    answer: async (call) => statusJson(await statusFor(call)),
  }),
  route('POST /pause', {
    summary: 'Stop everything, or one job: nothing starts, and what is running is ended',
    input: { job: oneJob, drain: maybe('let what is running finish', is.flag()) },
    gives: {
      ...{ paused: flag, job: orNull(text), drain: flag },
      ...{ ended: list(anyObject), running: list(anyObject), warning: orNull(text) },
    },
    answer: async ({ regardless, input: { job, drain } }) =>
      startCommand(await regardless(), { verb: 'pause', flags: drain ? ['--drain'] : [], operand: job }).printed,
  }),
  route('POST /resume', {
    summary: 'Lift a pause',
    input: { job: oneJob },
    gives: { resumed: flag, job: orNull(text), missed: list(anyObject), stillPaused: list(anyObject) },
    answer: async ({ regardless, input }) =>
      startCommand(await regardless(), { verb: 'resume', operand: input.job }).printed,
  }),
  route('GET /jobs', {
    summary: 'List the jobs, with the health of each',
    input: paged,
    gives: shape.pageShape('jobs', shape.job),
    answer: async (call) => listed('jobs', resultPage((await statusFor(call)).jobs, paging(call.input))),
  }),
  route('GET /jobs/{job}', {
    summary: "A job's health and limits, what the gate would say, its latest runs and the changes to it",
    gives: {
      ...{ job: text, health: optional(text), reason: optional(text) },
      ...{ runs: list(anyObject), lastSkip: orNull(anyObject), actions: list(anyObject) },
    },
    reads: async (store, { params }) => jobStory(await withActions(store), jobNamed(store, params.job)),
  }),
  route('POST /jobs/{job}/trigger', {
    summary: 'Run a job or an agent loop now, if the gate lets it',
    input: { force },
    gives: shape.launchShape,
    launches: true,
    reads(store, call) {
      const { job } = call.params;
      if (!isAgent(store, job)) found(() => commandFor(store, job, []));
      return trigger(call, job, call.input);
    },
  }),
  route('GET /jobs/{job}/config', {
    summary: 'When a job runs, and what it may spend',
    gives: shape.scheduleShape,
    reads: (store, { params }) => scheduleSettings(store, scheduled(store, params.job)),
  }),
  route('PUT /jobs/{job}/config', {
    summary: 'Change when a job runs, or what it may spend',
    input: JOB_FIELDS,
    gives: { ...shape.scheduleShape, ...shape.changed },
    writes: (store, { params, input }) => changeSchedule(withSoundConfig(store), scheduled(store, params.job), input),
  }),
];
