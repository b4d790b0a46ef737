import { findAction } from '../../actions/find.ts';
import { PROBATION } from '../../actions/probation-rules.ts';
import { skipWords } from '../../actions/standing-skip.ts';
import { type ActionStory, actionStory, type JobStory, jobStory } from '../../actions/story.ts';
import { scoreText } from '../../actions/trust/rules.ts';
import { remarks } from '../../actions/wording.ts';
import { findJobKey, ownJob } from '../../runs/roster.ts';
import { wallMinute, type Zone } from '../../store/clock.ts';
import { actionsByPrefix } from '../../store/ledgers/action-queries.ts';
import { limitText, stateOf, stateText } from '../../store/ledgers/actions.ts';
import type { Part } from '../../store/markdown.ts';
import type { Store } from '../../store/store.ts';
import { exactLines } from '../action-text.ts';
import { present } from '../output.ts';
import { itemsOf } from '../parts.ts';
import { type CommonOptions, type Definition, open, withCommonFlags } from '../program.ts';
import { toTerminal } from '../terminal.ts';
import { actionLine, runsTable } from '../wording.ts';

const ACTIONS_TOLD = 10;

function actionPart({ action, events, trust = [], probation }: ActionStory, zone: Zone): Part {
  const time = (ts: string): string => wallMinute(Date.parse(ts), zone);
  const proposed = `${time(action.proposedAt)} proposed by ${action.source}${action.reason && `: ${action.reason}`}`;
  const items = [
    [proposed, ...remarks(action).map(([name, text]) => `${name.toLowerCase()}: ${text}`)],
    // An intent that was carried out says nothing that its outcome does not. One that failed says who let it run.
    ...events
      .filter((event, i) => !event.intent || i === events.length - 1 || events[i + 1]?.type === 'action.failed')
      .map((event) => [
        `${time(event.ts)} ${stateText(stateOf(event))}: ${event.why}`,
        ...((event.type !== 'action.failed' && event.stages) || []).map(
          ({ stage, mode, why }) => `${stage} says ${mode}: ${why}`,
        ),
      ]),
    ...trust.map(({ ts, domain, cause, from, to }) => [
      `${time(ts)} trust in ${domain}: ${scoreText(from)} → ${scoreText(to)} (${cause.replace('_', ' ')})`,
    ]),
  ];
  if (probation) {
    const seen = probation.map(({ status }) => status).join(', ');
    items.push([`on probation, after ${probation.length} of ${PROBATION.runs} runs${seen && `: ${seen}`}`]);
  }
  return { title: actionLine(action), items };
}

function jobParts(store: Store, { job, limits = [], gate, runs, lastSkip, actions }: JobStory): Part[] {
  const zone = store.config.timezone;
  const facts = [
    ...limits
      .filter(({ field, value }) => value !== null || field === 'timeoutSeconds')
      .map(
        ({ field, value, declared }) =>
          `${field} is ${limitText(value)}${value === declared ? '' : `, tuned; the config says ${limitText(declared)}`}.`,
      ),
    gate && (gate.launch ? 'It may start now.' : `It may not start now: ${gate.reason}`),
    lastSkip && skipWords(lastSkip).join(` ${wallMinute(Date.parse(lastSkip.ts), zone)}: `),
    actions.length === 0 && 'No change to it has been proposed.',
    actions.length > ACTIONS_TOLD &&
      `The last ${ACTIONS_TOLD} of its ${actions.length} actions follow; --json has all.`,
  ];
  return [
    { title: job, items: itemsOf(facts) },
    ...(runs.length > 0 ? [{ title: 'Latest runs', table: runsTable(store, runs) }] : []),
    ...actions.slice(-ACTIONS_TOLD).map((story) => actionPart(story, zone)),
  ];
}

export const whyCommand: Definition = (command, context) => {
  command.name('why').description("tell the story of a job's limits, or of one change").argument('<job|id>');
  withCommonFlags(command, { at: true, example: 'loopkeeper why digest' }).action(async (name: string) => {
    const options = command.optsWithGlobals<CommonOptions>();
    const store = await open(context, { ...options, dryRun: true });
    const zone = store.config.timezone;
    if (!ownJob(store, name) && name !== '' && actionsByPrefix(store, name.toLowerCase()).length > 0) {
      const story = actionStory(store, findAction(store, name));
      present(options, story, () =>
        [toTerminal([actionPart(story, zone)], context.env), ...exactLines(store, story.action)].join('\n'),
      );
    } else {
      const story = jobStory(store, findJobKey(store, name));
      present(options, story, () => toTerminal(jobParts(store, story), context.env));
    }
  });
};
