import type { WorkspaceOptions } from '../../config/workspace.ts';
import type { Definition } from '../../kit/cli/command.ts';

export const mcpCommand: Definition = (command, context) => {
  command
    .withExample('claude mcp add loopkeeper -- loopkeeper mcp --home ~/.loopkeeper')
    .description("serve tasks, skills and the workspace's record to an agent, over MCP on stdio")
    .withAt()
    .option('--dry-run', 'answer every call, and change nothing')
    .withHome()
    .action(async () => {
      const { serveMcp } = await import('../mcp/server.ts');
      await serveMcp(context, command.optsWithGlobals<WorkspaceOptions>());
    });
};
