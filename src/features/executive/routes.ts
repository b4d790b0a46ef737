import * as z from 'zod/mini';
import { messageOf } from '../../base/errors.ts';
import type { Store } from '../../core/workspace/store.ts';
import { force, type Launched, launch, trigger } from '../../kit/api/launch.ts';
import { runNamed, version, withSoundConfig } from '../../kit/api/named.ts';
import { listed, paged, paging, since, sinceTime } from '../../kit/api/paging.ts';
import type { Visit } from '../../kit/api/route.ts';
import { route } from '../../kit/api/route.ts';
import * as shape from '../../kit/api/shapes.ts';
import { anyObject, list, number, object, orNull, text } from '../../kit/api/shapes.ts';
import * as is from '../../kit/fields.ts';
import { about, maybe } from '../../kit/fields.ts';
import { EXECUTIVE } from '../agent-loops/manifest.ts';
import type { LoopRun } from '../agent-loops/queries.ts';
import { content, cyclesPage, loopNamed } from '../agent-loops/route-fields.ts';
import { runPage } from '../agent-loops/run-page.ts';
import { cycleShape } from '../agent-loops/shapes.ts';
import { statsOf } from '../agent-loops/stats.ts';
import { stateOfRun } from '../agent-loops/verdict.ts';
import { changeSchedule, EXECUTIVE_FIELDS, scheduleSettings } from '../settings/schedules.ts';
import { answeredCycle, failedFollowUp, followUpOrder, recordAnswer } from './operator.ts';
import { LONGEST_WORK_CONTEXT, readWorkContext, saveWorkContext } from './work-context.ts';

const STATES = [
  ...(['running', 'completed', 'skipped', 'blocked', 'answered', 'resumed'] as const),
  ...(['failed', 'timed-out', 'cancelled', 'orphaned'] as const),
];

const settings = {
  ...shape.scheduleShape,
  dailyUsd: number,
  workspaceDailyUsd: orNull(number),
  workspaceMonthlyUsd: orNull(number),
};
const workContext = { file: text, content: text, version: text };
const wholeText = `text of up to ${LONGEST_WORK_CONTEXT} characters`;

/** A cycle's page without its long parts. */
function cycleJson(store: Store, { run }: LoopRun): object {
  const { timeline, phases, report, notes, calls, actions, comments, ...brief } = runPage(store, run);
  return { ...brief, actionCount: actions.length, commentCount: comments.length };
}

const carryOn = (visit: Visit, run: string): Promise<Launched> =>
  launch(visit, EXECUTIVE, { verb: 'resume', operand: run });

export const EXECUTIVE_ROUTES = [
  route('GET /executive/cycles', {
    summary: 'List the cycles, newest first',
    input: { ...paged, status: maybe('only those with this outcome', is.oneOf(STATES)), since },
    gives: shape.pageShape('cycles', cycleShape),
    reads(store, { input: { status, ...input } }) {
      const keep = status && ((cycle: LoopRun) => stateOfRun(store, cycle) === status);
      const page = cyclesPage(store, EXECUTIVE, { ...paging(input), since: sinceTime(store, input.since) }, keep);
      return listed('cycles', page, (cycle) => cycleJson(store, cycle));
    },
  }),
  route('POST /executive/trigger', {
    summary: 'Run a cycle now, if the gate lets it',
    input: { force },
    gives: shape.launchShape,
    launches: true,
    answer: (call) => trigger(call, EXECUTIVE, call.input),
  }),
  route('POST /executive/cycles/{id}/answer', {
    summary: 'Answer a blocked cycle, which then goes on',
    input: {
      content: content('answer'),
      later: maybe('only keep the answer, for the next cycle to go on with', is.flag()),
    },
    gives: shape.launchShape,
    launches: true,
    async writes(store, call) {
      const { run } = recordAnswer(store, runNamed(store, call.params.id).run, call.input.content);
      const kept = { job: EXECUTIVE, launch: false, reason: 'the next cycle goes on with it.', kept: true } as const;
      if (call.input.later || store.dryRun) return kept;
      // The answer is on record, so the request has not failed, whatever comes of this.
      const result = await carryOn(call, run).catch((error) => ({ ...kept, reason: messageOf(error) }));
      return result.launch ? result : { ...result, kept: true };
    },
  }),
  route('POST /executive/cycles/{id}/resume', {
    summary: 'Go on with a cycle that has its answer, or try a failed follow-up again',
    gives: shape.launchShape,
    launches: true,
    writes(store, call) {
      const { run } = runNamed(store, call.params.id);
      if (!failedFollowUp(store, run)) answeredCycle(store, run);
      return store.dryRun ? { job: EXECUTIVE, launch: true } : carryOn(call, run);
    },
  }),
  route('POST /executive/cycles/{id}/followup', {
    summary: 'Start a cycle that goes on from an earlier one, with your words',
    input: { content: content('follow-up') },
    gives: shape.launchShape,
    launches: true,
    writes(store, call) {
      const [run, words] = [runNamed(store, call.params.id).run, store.redact(call.input.content)];
      followUpOrder(store, run, words);
      return launch(call, EXECUTIVE, { verb: 'followup', operand: run, text: words });
    },
  }),
  route('GET /executive/config', {
    summary: "The executive's schedule and budgets",
    gives: settings,
    reads: (store) => scheduleSettings(store, EXECUTIVE),
  }),
  route('PUT /executive/config', {
    summary: "Change the executive's schedule or budgets",
    input: EXECUTIVE_FIELDS,
    gives: { ...settings, ...shape.changed },
    writes: (store, { input }) => changeSchedule(withSoundConfig(store), EXECUTIVE, input),
  }),
  route('GET /executive/work-context', {
    summary: 'The Markdown that tells the executive what there is to do',
    gives: workContext,
    reads: (store) => readWorkContext(store),
  }),
  route('PUT /executive/work-context', {
    summary: 'Replace the work context',
    input: {
      content: about('the whole text', z.string(wholeText).check(z.maxLength(LONGEST_WORK_CONTEXT, wholeText))),
      version: about('of the text that this replaces', version()),
    },
    gives: workContext,
    writes: (store, { input }) => saveWorkContext(store, input.content, input.version),
  }),
  route('GET /executive/stats', {
    summary: "Today's runs, spend and remaining budget",
    input: { loop: maybe('of this loop (default: the executive)', is.line(80)) },
    gives: {
      ...{ job: text, date: text, runs: number, outcomes: anyObject, realUsd: number, imputedUsd: number },
      ...{ remaining: object({ runs: orNull(number), usd: orNull(number) }), skip: orNull(anyObject) },
      questions: list(object({ run: text, question: text })),
    },
    reads: (store, { input: { loop = EXECUTIVE } }) => statsOf(store, loopNamed(store, loop)),
  }),
];
