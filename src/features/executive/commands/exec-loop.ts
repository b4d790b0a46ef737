import type { Definition } from '../../../kit/cli/command.ts';
import { EXECUTIVE } from '../../agent-loops/manifest.ts';
import { type AgentOptions, startAgent } from '../agent-run.ts';

export const execLoopCommand: Definition = (command) => {
  command
    .description('run one executive cycle: look at how things stand, choose one thing or nothing, and do it')
    .option('--force', 'run despite its hours, interval and daily cycles')
    .option('--event <file>', 'what set this cycle off; - reads stdin');
  command.withAt().writes<AgentOptions>('exec-loop --dry-run', async (store, options) => {
    await startAgent(store, EXECUTIVE, options);
  });
};
