// The commands that serve the workspace: to a browser and programs, and to an agent.
import { InvalidArgumentError } from 'commander';
import type { WorkspaceOptions } from '../../config/workspace.ts';
import type { Definition } from '../../kit/cli/command.ts';
import { present } from '../../kit/cli/command.ts';

const DEFAULT_PORT = 33800;

function portNumber(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError('It must be from 0 to 65535.');
  return Number(text);
}

export const serveCommand: Definition = (command, context) => {
  command
    .description('serve the dashboard and the API on loopback, and print the link that lets you in')
    .option('--port <port>', 'where to listen; 0 takes any free port', portNumber, DEFAULT_PORT)
    .withAt();
  command.withDryRun().runs<{ port: number }>('loopkeeper serve', async (options) => {
    const { startServer } = await import('../http/server.ts');
    const { close, ...serving } = await startServer(context, options);
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => close().finally(() => process.exit()));
    const trial = options.dryRun || options.at ? ' as a dry run, so no request changes anything' : '';
    present(options, serving, [
      `Serving ${serving.home}${trial}. Open:`,
      `\n  ${serving.link}\n`,
      'Whoever has that link can do all that you can, until this stops (Ctrl-C).',
      'A script gets a token that lasts from "loopkeeper tokens add NAME".',
    ]);
  });
};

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
