import { count } from '../../base/format.ts';
import type { Definition } from '../../kit/cli/command.ts';
import { commandOf, type Verb } from '../../kit/cli/operation-command.ts';
import { commandNamed } from '../../kit/feature.ts';
import { proposeVerb } from '../proposal-apply/propose.ts';
import { mirrorVerb } from './mirror/verb.ts';
import * as operations from './operations.ts';
import { taskSignOff } from './sign-off.ts';
import { short, taskParts, taskStanding, tasksTable, trailPart } from './text.ts';

const VERBS: Record<string, Verb> = {
  list: commandOf(operations.taskList, {
    summary: 'list the open tasks',
    example: 'loopkeeper task list --state PLAN',
    show({ tasks, total }, { config }) {
      if (total === 0) return [{ text: 'No task matches. --all includes the closed ones.' }];
      const rest = total > tasks.length ? `A higher --limit shows the other ${total - tasks.length}.` : undefined;
      return [{ ...tasksTable(tasks, config.timezone), text: rest }];
    },
  }),
  new: commandOf(operations.taskNew, {
    summary: 'create a task',
    positional: ['title'],
    long: ['description'],
    example: 'loopkeeper task new "Retry the feed" --due 2026-03-06 --needs-sign-off',
    show: (task) => [taskStanding(task)],
  }),
  get: commandOf(operations.taskGet, {
    summary: 'show a task and its trail',
    positional: ['task_id'],
    example: 'loopkeeper task get T1',
    show: (task, { config }) => [
      ...taskParts(task, config.timezone),
      trailPart(task.trail, task.earlier, config.timezone),
    ],
  }),
  transition: commandOf(operations.taskTransition, {
    summary: 'move it to its next state',
    positional: ['task_id', 'to'],
    example: 'loopkeeper task transition T1 GATHER',
    show(task) {
      const text = 'root' in task ? `It is sealed. "loopkeeper prove ${task.id}" proves it.` : undefined;
      return [{ ...taskStanding(task), text }];
    },
  }),
  update: commandOf(operations.taskUpdate, {
    summary: 'record progress, artifacts or a plan',
    positional: ['task_id'],
    long: ['plan', 'description'],
    example: 'loopkeeper task update T1 --progress 50 --artifacts docs/audits/feed-audit.md',
    show: (task) => [taskStanding(task)],
  }),
  'depends-on': commandOf(operations.taskDependsOn, {
    summary: 'make it wait for others',
    positional: ['task_id', 'depends_on'],
    example: 'loopkeeper task depends-on T2 T1',
    show: (task) => [taskStanding(task)],
  }),
  thought: commandOf(operations.thoughtRecord, {
    summary: 'add a thought to its trail',
    positional: ['task_id', 'thought_type', 'content'],
    long: ['content'],
    example: 'loopkeeper task thought T1 decision "Retry once: the feed is slow, not down."',
    show: ({ task, hash }) => [{ text: `Added to the trail of ${task}: ${hash}` }],
  }),
  'sign-off': commandOf(taskSignOff, {
    summary: 'let its plan into APPLY',
    positional: ['task_id'],
    example: 'loopkeeper task sign-off T1 --plan-hash 3f9a1c07d2e4',
    show: (task, { config }) => [
      ...taskParts(task, config.timezone),
      { text: `The plan ${short(task.planHash ?? '')} is signed off. A change to it, or another round, ends that.` },
    ],
  }),
  finalize: commandOf(operations.merkleFinalize, {
    summary: 'seal and prove a closed task',
    positional: ['task_id'],
    example: 'loopkeeper task finalize T1 --json',
    show: ({ task, root, proof }) => [
      {
        items: [
          [`${task} is sealed in checkpoint ${proof.checkpoint.number}, under the root ${root}.`],
          [`"loopkeeper prove ${task}" exports the proof of its ${count(proof.lines.length, 'line')}.`],
        ],
      },
    ],
  }),
  root: commandOf(operations.merkleRoot, {
    summary: 'show the signed Merkle root',
    example: 'loopkeeper task root',
    show({ root, lines, unsealed, checkpoint }) {
      const sealed = root &&
        checkpoint && [root, `Checkpoint ${checkpoint.number} signed it, over ${count(lines, 'line')}.`];
      const text = unsealed > 0 ? `"loopkeeper seal" would add ${count(unsealed, 'line')}.` : undefined;
      return [{ items: [sealed || ['No task has been sealed yet.']], text }];
    },
  }),
  mirror: mirrorVerb,
};

/** These are MCP tools too, so an agent with only a shell finds them in the same place. */
const BORROWED = ['skills', 'recall', 'status'];

export const taskCommand: Definition = async (command, context) => {
  command.description('take tasks through the pipeline, with a trail that can be proved');
  for (const [name, { summary, define }] of Object.entries({ ...VERBS, propose: await proposeVerb(context) }))
    await define(command.command(name).summary(summary), context);
  for (const name of BORROWED) {
    const define = await commandNamed(context, name)?.();
    await define?.(command.command(name).summary(`the same as "loopkeeper ${name}"`), context);
  }
};
