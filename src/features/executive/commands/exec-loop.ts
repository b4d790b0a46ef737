import { type Definition, open, withCommonFlags } from '../../../kit/cli/command.ts';
import { EXECUTIVE } from '../../agent-loops/manifest.ts';
import { type AgentOptions, startAgent } from '../agent-run.ts';

export const execLoopCommand: Definition = (command, context) => {
  command
    .name(EXECUTIVE)
    .description('run one executive cycle: look at how things stand, choose one thing or nothing, and do it')
    .option('--force', 'run despite its hours, interval and daily cycles')
    .option('--event <file>', 'what set this cycle off; - reads stdin');
  withCommonFlags(command, { writes: true, at: true, example: 'exec-loop --dry-run' }).action(async () => {
    const options = command.optsWithGlobals<AgentOptions>();
    await startAgent(await open(context, options), EXECUTIVE, options);
  });
};
