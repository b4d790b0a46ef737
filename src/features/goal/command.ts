import readline from 'node:readline';
import tty from 'node:tty';
import { InvalidArgumentError } from 'commander';
import { messageOf } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { openWorkspace, type Workspace } from '../../config/workspace.ts';
import { type CliCommand, type CommonOptions, type Definition, present, wholeNumber } from '../../kit/cli/command.ts';
import { isTerminal, write } from '../../kit/cli/output.ts';
import { type Shown, toTerminal } from '../../kit/cli/terminal.ts';
import { chooseGoal, figuresOf, type Goal, isGivenByHand } from './goal.ts';
import { progressOf } from './progress.ts';
import { draftFor, readAnswers, reflect, reflectionOn, reflectionsOf } from './reflections.ts';
import {
  goalPart,
  PROMPTS,
  progressParts,
  reflectionPart,
  scorecardParts,
  timelineParts,
  todayParts,
} from './report.ts';
import { scorecardOf, standingOf, timelineOf } from './scorecard.ts';

type Options = CommonOptions & { goal?: string };
type ReflectOptions = Options &
  Partial<Record<'date' | 'leverage' | 'delegation' | 'energy' | 'answer' | 'notes', string>> & {
    figure?: Record<string, string>;
  };

function addFigure(text: string, figures: Record<string, string> = {}): Record<string, string> {
  const [, name, value = ''] = /^([^=]+)=(.*)$/.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError('Write it as NAME=NUMBER.');
  return { ...figures, [name.trim()]: value };
}

/** Asks each question in turn. A bad answer is asked for again, so that it does not cost the good ones. */
async function interview(workspace: Workspace, goal: Goal, date?: string): Promise<object> {
  const { notes, ...first } = PROMPTS;
  const asks = Object.entries({ ...first, rotationAnswer: draftFor(workspace, goal, date).rotationQuestion, notes });
  const byHand = figuresOf(workspace, goal).filter(([, declared]) => isGivenByHand(declared));
  type Given = Record<string, unknown> & { figures?: object };
  const steps: [string, (text: string, given: Given) => Given][] = [
    ...asks.map(([key, prompt]): (typeof steps)[number] => [prompt, (text) => ({ [key]: text })]),
    ...byHand.map(([name]): (typeof steps)[number] => [
      name,
      (text, { figures }) => ({ figures: { ...figures, [name]: text } }),
    ]),
  ];
  const terminal = readline.createInterface({ input: process.stdin, terminal: false });
  const lines = terminal[Symbol.asyncIterator]();
  const given: Given = {};
  write(2, 'An empty answer leaves that one as it is.\n');
  for (let i = 0, step = steps[0]; step; step = steps[i]) {
    write(2, `${oneLine(step[0])}\n> `);
    const { value = '' } = await lines.next();
    try {
      if (value.trim() !== '') Object.assign(given, readAnswers(workspace, goal, step[1](value, given)));
      i += 1;
    } catch (error) {
      workspace.warn(messageOf(error));
    }
  }
  terminal.close();
  return given;
}

export const goalCommand: Definition = (parent, context) => {
  parent.description('keep a time-boxed goal: daily reflections, progress, scorecard and timeline');
  const ofGoal = (command: CliCommand): CliCommand =>
    command.option('--goal <name>', 'which goal (default: the one under way)').withAt();

  function view(command: CliCommand, look: (workspace: Workspace, goal: Goal) => Promise<Shown>): void {
    ofGoal(command).runs<Options>(`loopkeeper goal ${command.name()}`, async (options) => {
      const workspace = await openWorkspace(context, { ...options, dryRun: true });
      const [value, parts] = await look(workspace, chooseGoal(workspace, options.goal));
      present(options, value, () => toTerminal(parts, context.env));
    });
  }

  const status = parent.verb('status', "show the day, the streak and today's question", { isDefault: true });
  view(status, async (workspace, goal) => {
    const card = await scorecardOf(workspace, goal);
    return [standingOf(card), [...todayParts(card), ...progressParts(card.figures)]];
  });

  const saving = parent
    .verb('reflect', "save or add to a day's reflection; on a terminal, with no answers given, it asks")
    .option('--date <date>', 'an earlier day, or "yesterday"')
    .option('--leverage <text>', 'the most valuable thing that you did')
    .option('--delegation <text>', 'what you handed over, or should have')
    .option('--energy <n>', 'energy and fulfilment, 1 to 10')
    .option('--answer <text>', "your answer to the day's question")
    .option('--notes <text>', 'anything else')
    .option('--figure <name=number>', 'a figure that has no file or command; may be repeated', addFigure);
  const example = 'loopkeeper goal reflect --leverage "Hired a bookkeeper" --energy 7';
  ofGoal(saving).writes<ReflectOptions>(example, async (store, options) => {
    const { goal, date } = options;
    const flagged = {
      highestLeverage: options.leverage,
      delegationCheck: options.delegation,
      energyFulfillment: options.energy,
      rotationAnswer: options.answer,
      notes: options.notes,
      figures: options.figure,
    };
    const asks = Object.values(flagged).every((value) => value === undefined) && isTerminal() && tty.isatty(0);
    const chosen = chooseGoal(store, goal);
    // The day is fixed first, since an interview may run past midnight.
    const day = { goal: chosen.name, date: draftFor(store, chosen, date).date };
    const saved = reflect(store, { ...day, answers: asks ? await interview(store, chosen, day.date) : flagged });
    present(options, saved, () =>
      toTerminal([reflectionPart(saved), { text: options.dryRun ? 'Would save this.' : 'Saved.' }], context.env),
    );
  });

  const listing = parent
    .verb('reflections', "list the reflections, newest first, or show one day's")
    .argument('[date]', 'such as 2026-03-02, or "yesterday"')
    .option('--limit <n>', 'the most to list', wholeNumber);
  view(listing, async (workspace, goal) => {
    const [date] = listing.args;
    const one = date === undefined ? undefined : reflectionOn(workspace, goal, date);
    if (one) return [one, [reflectionPart(one)]];
    const reflections = reflectionsOf(workspace, goal).slice(0, listing.opts().limit);
    const parts = reflections.length > 0 ? reflections.map(reflectionPart) : [{ text: 'No reflection yet.' }];
    return [{ reflections }, parts];
  });

  view(parent.verb('progress', 'show the figures against their targets'), async (workspace, goal) => {
    const figures = await progressOf(workspace, goal);
    const none = figures.length > 0 ? [] : [{ text: `It has no figures. They go under goals.${goal.name}.figures.` }];
    return [{ goal, figures }, [goalPart(goal), ...progressParts(figures), ...none]];
  });

  view(parent.verb('scorecard', 'show reflections, energy and figures together'), async (workspace, goal) => {
    const card = await scorecardOf(workspace, goal);
    return [card, scorecardParts(card)];
  });

  view(parent.verb('timeline', 'show every day of the goal, and the streak'), async (workspace, goal) => {
    const timeline = timelineOf(goal, reflectionsOf(workspace, goal));
    return [{ goal, ...timeline }, timelineParts(goal, timeline)];
  });
};
