// Running a cycle, and the operator's verbs for runs that wait or have ended: answer, followup, cancel and comment.
import { Option } from 'commander';
import { EXIT } from '../../base/errors.ts';
import type { ActionStore } from '../../core/actions/kinds/kinds.ts';
import { withActions } from '../../core/actions/kinds/kinds.ts';
import { shortId } from '../../core/runs/queries.ts';
import type { Store } from '../../core/workspace/store.ts';
import type { CommonOptions, Definition } from '../../kit/cli/command.ts';
import { present } from '../../kit/cli/command.ts';
import { cancelRun } from '../agent-loops/cancel.ts';
import { type AgentRun, type AgentSkip, runAgent } from '../agent-loops/engine/engine.ts';
import { namesARun } from '../agent-loops/find.ts';
import { EXECUTIVE } from '../agent-loops/manifest.ts';
import { addComment } from '../agent-loops/messages.ts';
import { type AgentOptions, presentRun, previewAgent, startAgent } from './agent-run.ts';
import { executive } from './cycle.ts';
import { answeredCycle, failedFollowUp, followUpOrder, recordAnswer, resumeCycle, retryFollowUp } from './operator.ts';

const ID = ['<id>', "the run's id, or the six characters that end it"] as const;

function presentFollowUp(store: ActionStore, result: AgentRun | AgentSkip, options: CommonOptions): void {
  presentRun(store, EXECUTIVE, result, { ...options, quiet: options.quiet && !('skip' in result) });
  // Unlike an answer, a new one is not kept until a run has started with it.
  if ('skip' in result) process.exitCode = EXIT.no;
  const owed = 'run' in result && failedFollowUp(store, result.run.run);
  if (!owed) return;
  const [id, byItself] = [shortId(owed.last.run), owed.isStalled ? '' : 'The next cycle tries it again. '];
  store.warn(`The follow-up is kept. ${byItself}"loopkeeper resume ${id}" tries it now, and cancel gives it up.`);
}

export async function carryOnWith(base: Store, id: string, options: CommonOptions): Promise<void> {
  const store = await withActions(base);
  const followUp = failedFollowUp(store, id);
  if (followUp && store.dryRun)
    return present(options, { run: followUp.last.run, launch: false }, 'The follow-up would be tried again.');
  if (followUp) return presentFollowUp(store, await retryFollowUp(store, followUp, { force: true }), options);
  const { run } = answeredCycle(store, id);
  if (store.dryRun) return present(options, { run, launch: false }, `The cycle ${run} would go on with its answer.`);
  const result = await resumeCycle(store, run);
  presentRun(store, EXECUTIVE, result, options);
  if ('skip' in result && !options.quiet) {
    store.warn(`The answer is kept. The next cycle goes on with it, as does "loopkeeper resume ${shortId(run)}".`);
  }
}

export const answerCommand: Definition = (command) => {
  command
    .description('answer a blocked cycle, which then goes on')
    .argument(...ID)
    .argument('<text...>')
    .option('--later', 'only keep the answer, for the next cycle to go on with');
  const example = 'loopkeeper answer 3f9a1c "Yes, but keep the last 30 days"';
  command.withAt().writes<{ later?: boolean }>(example, async (store, options, id: string, words: string[]) => {
    const { run } = recordAnswer(store, id, words.join(' '));
    if (options.later) present(options, { run, launch: false }, `The next cycle goes on with ${run}.`);
    else await carryOnWith(store, run, options);
  });
};

export const followupCommand: Definition = (command) => {
  command
    .description('start a cycle that goes on from an earlier one, with your words')
    .argument(...ID)
    .argument('<text...>');
  const example = 'loopkeeper followup 3f9a1c "Do the same for staging"';
  command.withAt().writes(example, async (base, options, id: string, words: string[]) => {
    const store = await withActions(base);
    const order = followUpOrder(store, id, words.join(' '));
    if (store.dryRun) return previewAgent(store, EXECUTIVE, order, options);
    presentFollowUp(store, await runAgent(store, executive, order), options);
  });
};

export const cancelCommand: Definition = (command) => {
  command.description('end a run that is going on, or give up a blocked cycle or a failed follow-up').argument(...ID);
  command.writes('loopkeeper cancel 3f9a1c', async (store, options, id: string) => {
    const run = await cancelRun(store, id);
    present(options, { run, cancelled: true }, `${options.dryRun ? 'Would cancel' : 'Cancelled'} ${run}.`);
  });
};

export const commentCommand: Definition = (command) => {
  command
    .description("leave feedback for a loop's next run, on one run or in general")
    .argument('<text...>')
    .option('--on <id>', 'the run that it is about')
    .addOption(new Option('--loop <name>', 'the loop that it is for').default(EXECUTIVE).conflicts('on'));
  const example = 'loopkeeper comment --on 3f9a1c "That alert was noise"';
  command.writes<{ on?: string; loop: string }>(example, (store, options, words: string[]) => {
    // `comment ID TEXT`, as with `answer`.
    const [first = '', ...rest] = words;
    const named = options.on === undefined && rest.length > 0 && namesARun(store, first);
    const run = named ? first : options.on;
    const subject = run === undefined ? { job: options.loop } : { run };
    const comment = addComment(store, subject, (named ? rest : words).join(' '));
    const text = `The next run of ${comment.job} ${options.dryRun ? 'would get' : 'gets'} your comment${comment.on ? ` on ${comment.on}` : ''}.`;
    present(options, comment, text);
  });
};

export const execLoopCommand: Definition = (command) => {
  command
    .description('run one executive cycle: look at how things stand, choose one thing or nothing, and do it')
    .option('--force', 'run despite its hours, interval and daily cycles')
    .option('--event <file>', 'what set this cycle off; - reads stdin');
  command.withAt().writes<AgentOptions>('exec-loop --dry-run', async (store, options) => {
    await startAgent(store, EXECUTIVE, options);
  });
};
