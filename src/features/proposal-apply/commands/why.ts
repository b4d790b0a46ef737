import { wallMinute } from '../../../base/clock.ts';
import type { Part } from '../../../base/markdown.ts';
import { type ActionStore, withActions } from '../../../core/actions/kinds/kinds.ts';
import { limitText, stateOf, stateText } from '../../../core/actions/ledger.ts';
import { PROBATION } from '../../../core/actions/probation-rules.ts';
import { actionsByPrefix, findAction } from '../../../core/actions/queries.ts';
import { type ActionStory, actionStory, type JobStory, jobStory } from '../../../core/actions/story.ts';
import { actionLine, remarks } from '../../../core/actions/wording.ts';
import { findJobKey, ownJob } from '../../../core/jobs/roster.ts';
import { skipWords } from '../../../core/jobs/skips.ts';
import type { Definition } from '../../../kit/cli/command.ts';
import { present } from '../../../kit/cli/command.ts';
import { itemsOf, toTerminal } from '../../../kit/cli/terminal.ts';
import { exactLines, runsTable } from '../../../kit/cli/wording.ts';
import { trustScoreText } from '../../trust/rules.ts';

const ACTIONS_TOLD = 10;

function actionPart(store: ActionStore, { action, events, trust = [], probation }: ActionStory): Part {
  const time = (ts: string): string => wallMinute(Date.parse(ts), store.config.timezone);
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
      `${time(ts)} trust in ${domain}: ${trustScoreText(from)} → ${trustScoreText(to)} (${cause.replace('_', ' ')})`,
    ]),
  ];
  if (probation) {
    const seen = probation.map(({ status }) => status).join(', ');
    items.push([`on probation, after ${probation.length} of ${PROBATION.runs} runs${seen && `: ${seen}`}`]);
  }
  return { title: actionLine(store, action), items };
}

function jobParts(store: ActionStore, story: JobStory): Part[] {
  const { job, health, reason, limits = [], gate, runs, lastSkip, actions } = story;
  const zone = store.config.timezone;
  const facts = [
    health && `Health: ${health}. ${reason}`,
    ...limits
      .filter(({ field, value }) => value !== null || field === 'timeoutSeconds')
      .map(({ field, value, declared }) =>
        value === null
          ? `It has no ${field}, so it may run for any time.`
          : `${field} is ${value}${value === declared ? '' : `, tuned; the config says ${limitText(declared)}`}.`,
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
    ...actions.slice(-ACTIONS_TOLD).map((story) => actionPart(store, story)),
  ];
}

export const whyCommand: Definition = (command) => {
  command
    .description('say what holds a job back and how it got its limits, or tell the story of a change')
    .argument('<job|id>');
  command.withAt().reads('loopkeeper why digest', async (base, options, name: string) => {
    const store = await withActions(base);
    if (!ownJob(store, name) && name !== '' && actionsByPrefix(store, name.toLowerCase()).length > 0) {
      const story = actionStory(store, findAction(store, name));
      present(options, story, () =>
        [toTerminal([actionPart(store, story)], store.env), ...exactLines(store, story.action)].join('\n'),
      );
    } else {
      const story = await jobStory(store, findJobKey(store, name));
      present(options, story, () => toTerminal(jobParts(store, story), store.env));
    }
  });
};
