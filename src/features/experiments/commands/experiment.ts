import { Option } from 'commander';
import { wallMinute } from '../../../base/clock.ts';
import { usageError } from '../../../base/errors.ts';
import { count } from '../../../base/format.ts';
import type { Part } from '../../../base/markdown.ts';
import { oneLine, tryJson } from '../../../base/text.ts';
import type { Store } from '../../../core/workspace/store.ts';
import {
  type CliCommand,
  type CommonOptions,
  type Definition,
  open,
  present,
  wholeNumber,
} from '../../../kit/cli/command.ts';
import { itemsOf, type Shown, tableOr, toTerminal } from '../../../kit/cli/terminal.ts';
import type { Experiment } from '../ledger.ts';
import { extendExperiment, promoteExperiment, type Remarks, retireExperiment, startExperiment } from '../operator.ts';
import {
  type ExperimentView,
  experimentView,
  findingText,
  listExperiments,
  listMetrics,
  meanText,
  showExperiment,
} from '../view.ts';

type Options = CommonOptions & Remarks & Shorthand & { all?: boolean; metric: string; again?: boolean };

type Verb = (store: Store, options: Options, argument: string) => Shown | Promise<Shown>;

export const experimentCommand: Definition = (parent, context) => {
  parent.description('try a change for a few days against a metric, and keep or undo it').helpCommand(false);
  const add = (command: CliCommand, example: string, verb: Verb, writes?: 'writes'): void => {
    command.withAt();
    if (writes) command.withDryRun();
    command.runs<Options>(`loopkeeper experiment ${command.name()} ${example}`.trimEnd(), async (options) => {
      const [value, parts] = await verb(await open(context, options), options, command.args[0] ?? '');
      present(options, value, () => toTerminal(parts, context.env));
    });
  };
  const onOne = (name: string, description: string): CliCommand =>
    parent.verb(name, description).argument('<id>', "the experiment's id, or enough of its start");
  const decision = (command: CliCommand, step: typeof retireExperiment): void => {
    command.option('--reason <text>', 'why, for the record');
    add(command, '3f9a', async (store, options, id) => changed(store, await step(store, id, options)), 'writes');
  };

  add(parent.verb('list', 'list the active experiments').option('--all', 'and those that have ended'), '--all', list);
  add(onOne('show', 'show one experiment, with its measurements and its history'), '3f9a', show);
  add(parent.verb('metrics', 'list what can be measured, with each baseline'), '', metrics);

  const starting = parent
    .verb('start', 'start an experiment; the policy decides on its change')
    .argument('<hypothesis>', 'what you expect, in a sentence')
    .requiredOption('--metric <name>', 'one from "experiment metrics", such as digest.failureRate')
    .addOption(
      new Option('--set <job.limit=n>', 'the change: a new timeoutSeconds or maxOutputTokens').conflicts([
        'memory',
        'action',
      ]),
    )
    .addOption(new Option('--memory <name=text>', 'the change: a note in memory').conflicts('action'))
    .option('--action <json>', 'the change: any entry of a proposals block that can be undone')
    .option('--days <n>', 'the window, up to 7 (default: experiments.windowDays, or 3)', wholeNumber)
    .option('--again', 'although it repeats an earlier experiment');
  const example = '"More time ends the timeouts" --metric digest.failureRate --set digest.timeoutSeconds=600';
  add(starting, example, start, 'writes');

  decision(onOne('promote', 'end an experiment and keep its change'), promoteExperiment);
  const extending = onOne('extend', 'measure for longer, once');
  decision(extending.option('--days <n>', 'how much longer (default: its window)', wholeNumber), extendExperiment);
  const retiring = onOne('retire', 'end an experiment and undo its change');
  decision(retiring.option('--leave', 'end it without undoing anything'), retireExperiment);
};

const start: Verb = async (store, options, hypothesis) =>
  changed(store, await startExperiment(store, { ...options, hypothesis, entry: entryFrom(options) }));

const when = ({ config }: Store, time: string | null): string =>
  time ? wallMinute(Date.parse(time), config.timezone) : '';

function details(store: Store, view: ExperimentView): Part {
  const { id, state, hypothesis, change, action, metric, better, baseline, finding, why, undoFailure } = view;
  const window = view.startedAt
    ? `${when(store, view.startedAt)} to ${when(store, view.endsAt)}${view.extended ? ', extended' : ''}`
    : `${count(view.windowDays, 'day')} from when the action is applied`;
  const lines = [
    `State: ${state}${why ? `; ${why}` : ''}`,
    undoFailure && `The undo failed: ${undoFailure}`,
    `Change: ${change}${action ? ` (action ${action})` : ''}`,
    `Metric: ${metric}, ${better} is better${baseline ? `; the baseline is ${meanText(baseline)}` : ''}`,
    `Window: ${window}`,
    finding && finding.after.count > 0 && !why?.includes(findingText(finding)) && `Measured: ${findingText(finding)}`,
  ];
  return { title: `${id}: ${hypothesis}`, items: itemsOf(lines) };
}

function changed(store: Store, experiment: Experiment): Shown {
  const view = experimentView(store, experiment);
  const trial = store.dryRun ? [{ text: 'This was a dry run, so nothing was changed.' }] : [];
  return [view, [details(store, view), ...trial]];
}

function list(store: Store, { all }: Options): Shown {
  const experiments = listExperiments(store, { all });
  const rows = experiments.map(({ id, state, metric, baseline, finding, endsAt, hypothesis }) => [
    id,
    state,
    metric,
    baseline ? meanText(baseline) : '',
    finding?.metric === metric && finding.after.count > 0 ? meanText(finding.after) : '',
    state === 'running' ? when(store, endsAt) : '',
    oneLine(hypothesis, 60),
  ]);
  const header = ['Id', 'State', 'Metric', 'Before>', 'Since>', 'Ends', 'Hypothesis'];
  const none = all
    ? 'There has been no experiment yet.'
    : 'No experiment is active. --all lists those that have ended.';
  return [{ experiments }, [tableOr(header, rows, none)]];
}

function show(store: Store, _options: Options, id: string): Shown {
  const view = showExperiment(store, id);
  const items = view.steps.map(({ at, step, why }) => [`${when(store, at)} ${step}: ${why}`]);
  return [view, [details(store, view), { title: 'History', items }]];
}

function metrics(store: Store): Shown {
  const all = listMetrics(store);
  const rows = all.map(({ name, better, baseline, usedBy, ready }) => [
    name,
    better,
    meanText(baseline),
    String(baseline.count),
    usedBy ? `in use by ${usedBy}` : ready ? 'ready' : 'too few measurements',
  ]);
  const header = ['Metric', 'Better', 'Mean>', 'Measurements>', 'State'];
  const none = 'Nothing can be measured yet: no job has run lately, and experiments.metrics declares no command.';
  return [{ metrics: all }, [tableOr(header, rows, none)]];
}

type Shorthand = { set?: string; memory?: string; action?: string };

/** The entry of a proposals block that the shorthand stands for. */
function entryFrom({ set, memory, action }: Shorthand): unknown {
  const wrong = (flag: string, form: string, given: string): Error =>
    usageError(`${flag} takes ${form}, not "${oneLine(given, 60)}".`);
  if (set !== undefined) {
    const [, cron, field, value] = /^(?:jobs\.)?(.+)\.(\w+) *= *(\d+)$/.exec(set.trim()) ?? [];
    if (!cron) throw wrong('--set', 'a job, a limit and a whole number, such as digest.timeoutSeconds=600', set);
    return { kind: 'cron_edit', cron, field, new: Number(value) };
  }
  if (memory !== undefined) {
    const [, name, content] = /^([^=]+)=(.*)$/s.exec(memory) ?? [];
    if (!name) throw wrong('--memory', 'a name and a text, such as "retry=Retry the feed once."', memory);
    return { kind: 'memory', name: name.trim(), content };
  }
  if (action === undefined) throw usageError('An experiment needs a change. Give --set, --memory or --action.');
  const entry = tryJson(action.trim());
  if (entry === undefined)
    throw wrong('--action', 'JSON such as {"kind": "note", "name": "…", "content": "…"}', action);
  return entry;
}
