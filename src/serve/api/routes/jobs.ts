// The workspace as a whole, and its jobs.

import { jobStory } from '../../../actions/story.ts';
import { statusJson } from '../../../loops/freshness-watchdog/json.ts';
import { type Status, statusOf } from '../../../loops/freshness-watchdog/status.ts';
import { commandFor } from '../../../loops/loop-run/loop-run.ts';
import { isAgent } from '../../../store/agent-loops.ts';
import { pageOf } from '../../../store/ledgers/page-queries.ts';
import * as is from '../../../tasks/fields.ts';
import { maybe } from '../../../tasks/fields.ts';
import { commandApart } from '../../http/apart.ts';
import { orSalvage } from '../../http/damage.ts';
import type { Visit } from '../../http/env.ts';
import { found, jobNamed } from '../../http/named.ts';
import { force, listed, paged, paging } from '../fields.ts';
import { trigger } from '../launch.ts';
import { route } from '../route.ts';
import { changeSchedule, JOB_FIELDS, requireScheduled, scheduleSettings } from '../schedules.ts';
import * as shape from '../shapes.ts';
import { anyObject, flag, list, object, orNull, text } from '../shapes.ts';
import { withSoundConfig } from '../sound-config.ts';

const oneJob = maybe('only this job (default: the whole workspace)', is.line(80));

const statusFor = (visit: Visit): Promise<Status> => orSalvage(visit, async () => statusOf(await visit.read()));

export const JOB_ROUTES = [
  route('GET /status', {
    summary: 'Every job, the budget, and what needs the operator',
    gives: {
      ...{
        at: text,
        jobs: list(object(shape.job)),
        spend: anyObject,
        uncounted: list(anyObject),
        pauses: list(anyObject),
      },
      ...{ pending: list(object(shape.action)), alerts: list(object(shape.alert)), configProblem: orNull(text) },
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
      commandApart(await regardless(), { verb: 'pause', flags: drain ? ['--drain'] : [], operand: job }).printed,
  }),
  route('POST /resume', {
    summary: 'Lift a pause',
    input: { job: oneJob },
    gives: { resumed: flag, job: orNull(text), missed: list(anyObject), stillPaused: list(anyObject) },
    answer: async ({ regardless, input }) =>
      commandApart(await regardless(), { verb: 'resume', operand: input.job }).printed,
  }),
  route('GET /jobs', {
    summary: 'List the jobs, with the health of each',
    input: paged,
    gives: shape.pageOf('jobs', shape.job),
    answer: async (call) => listed('jobs', pageOf((await statusFor(call)).jobs, paging(call.input))),
  }),
  route('GET /jobs/{job}', {
    summary: "A job's limits, what the gate would say, its latest runs and the changes to it",
    gives: { job: text, runs: list(anyObject), lastSkip: orNull(anyObject), actions: list(anyObject) },
    async answer({ read, params }) {
      const store = await read();
      return jobStory(store, jobNamed(store, params.job));
    },
  }),
  route('POST /jobs/{job}/trigger', {
    summary: 'Run a job or an agent loop now, if the gate lets it',
    input: { force },
    gives: shape.launch,
    launches: true,
    async answer(call) {
      const [store, { job }] = [await call.read(), call.params];
      if (!isAgent(store, job)) found(() => commandFor(store, job, []));
      return trigger(call, job, call.input);
    },
  }),
  route('GET /jobs/{job}/config', {
    summary: 'When a job runs, and what it may spend',
    gives: shape.schedule,
    async answer({ read, params }) {
      const store = await read();
      return scheduleSettings(
        store,
        found(() => requireScheduled(store, params.job)),
      );
    },
  }),
  route('PUT /jobs/{job}/config', {
    summary: 'Change when a job runs, or what it may spend',
    input: JOB_FIELDS,
    gives: { ...shape.schedule, ...shape.changed },
    async answer({ write, params, input }) {
      const store = withSoundConfig(await write());
      return changeSchedule(
        store,
        found(() => requireScheduled(store, params.job)),
        input,
      );
    },
  }),
];
