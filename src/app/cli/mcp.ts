import type { WorkspaceOptions } from '../../config/workspace.ts';
import { type Definition, withExample } from '../../kit/cli/command.ts';

export const mcpCommand: Definition = (command, context) => {
  withExample(command, 'claude mcp add loopkeeper -- loopkeeper mcp --home ~/.loopkeeper')
    .name('mcp')
    .description("serve tasks, skills and the workspace's record to an agent, over MCP on stdio")
    .option('--at <time>', 'act as if it were this ISO 8601 time')
    .option('--dry-run', 'answer every call, and change nothing')
    .option('--home <dir>', 'the workspace (default: $LOOPKEEPER_HOME, this folder, or ~/.loopkeeper)')
    .action(async () => {
      const { serveMcp } = await import('../mcp/server.ts');
      await serveMcp(context, command.optsWithGlobals<WorkspaceOptions>());
    });
};
