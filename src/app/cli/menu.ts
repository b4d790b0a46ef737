// Every subcommand of `loopkeeper`, in the order of its help. Each loads only when it is called.
import type { Command } from 'commander';
import type { Context } from '../../config/workspace.ts';
import { type Definition, lendExamples } from '../../kit/cli/command.ts';

const MENU: Record<string, Record<string, () => Promise<Definition>>> = {
  'Start here:': {
    init: async () => (await import('../../features/settings/commands/init.ts')).initCommand,
    'loop-run': async () => (await import('../../features/jobs/commands/loop-run.ts')).loopRunCommand,
    status: async () => (await import('../../features/jobs/commands/status.ts')).statusCommand,
    crontab: async () => (await import('../../features/schedulers/commands/crontab.ts')).crontabCommand,
    pause: async () => (await import('../../features/jobs/commands/pause.ts')).pauseCommand,
  },
  'Day to day:': {
    runs: async () => (await import('../../features/jobs/commands/runs.ts')).runsCommand,
    logs: async () => (await import('../../features/jobs/commands/runs.ts')).logsCommand,
    spend: async () => (await import('../../features/budget-audit/commands/spend.ts')).spendCommand,
    alerts: async () => (await import('../../features/alerts/command.ts')).alertsCommand,
    resume: async () => (await import('../../features/jobs/commands/pause.ts')).resumeCommand,
    cancel: async () => (await import('../../features/executive/commands/cycles.ts')).cancelCommand,
    doctor: async () => (await import('../doctor/command.ts')).doctorCommand,
    config: async () => (await import('../../features/settings/commands/config.ts')).configCommand,
    serve: async () => (await import('./serve.ts')).serveCommand,
    report: async () => (await import('../../features/dashboard/command.ts')).reportCommand,
  },
  'Changes:': {
    proposals: async () => (await import('../../features/proposal-apply/commands/proposals.ts')).proposalsCommand,
    review: async () => (await import('../../features/proposal-apply/commands/review.ts')).reviewCommand,
    approve: async () => (await import('../../features/proposal-apply/commands/decide.ts')).approveCommand,
    deny: async () => (await import('../../features/proposal-apply/commands/decide.ts')).denyCommand,
    undo: async () => (await import('../../features/proposal-apply/commands/decide.ts')).undoCommand,
    why: async () => (await import('../../features/proposal-apply/commands/why.ts')).whyCommand,
    trust: async () => (await import('../../features/trust/command.ts')).trustCommand,
    'action-gate': async () =>
      (await import('../../features/proposal-apply/commands/action-gate.ts')).actionGateCommand,
  },
  'Agent loops and the executive:': {
    loops: async () => (await import('../../features/agent-loops/commands/loops.ts')).loopsCommand,
    answer: async () => (await import('../../features/executive/commands/cycles.ts')).answerCommand,
    followup: async () => (await import('../../features/executive/commands/cycles.ts')).followupCommand,
    comment: async () => (await import('../../features/executive/commands/cycles.ts')).commentCommand,
    directives: async () => (await import('../../features/agent-loops/commands/directives.ts')).directivesCommand,
    stats: async () => (await import('../../features/agent-loops/commands/stats.ts')).statsCommand,
  },
  'Tasks, helpers and experiments:': {
    task: async () => (await import('../../features/tasks/command.ts')).taskCommand,
    mcp: async () => (await import('./mcp.ts')).mcpCommand,
    spawn: async () => (await import('../../features/spawn/command.ts')).spawnCommand,
    experiment: async () => (await import('../../features/experiments/commands/experiment.ts')).experimentCommand,
  },
  'Memory, skills and balance:': {
    recall: async () => (await import('../../features/memory/commands/recall.ts')).recallCommand,
    skills: async () => (await import('../../features/skills/commands/skills.ts')).skillsCommand,
    stale: async () => (await import('../../features/stale/command.ts')).staleCommand,
    equilibrium: async () => (await import('../../features/equilibrium/command.ts')).equilibriumCommand,
    goal: async () => (await import('../../features/goal/command.ts')).goalCommand,
    'weekly-review': async () => (await import('../../features/weekly-review/command.ts')).weeklyReviewCommand,
  },
  'The record:': {
    verify: async () => (await import('../../features/proofs/commands/verify.ts')).verifyCommand,
    seal: async () => (await import('../../features/proofs/commands/seal.ts')).sealCommand,
    prove: async () => (await import('../../features/proofs/commands/prove.ts')).proveCommand,
    repair: async () => (await import('../../features/backup/commands/repair.ts')).repairCommand,
    restore: async () => (await import('../../features/backup/commands/restore.ts')).restoreCommand,
  },
  'Setting up:': {
    import: async () => (await import('../../features/schedulers/commands/import.ts')).importCommand,
    systemd: async () => (await import('../../features/schedulers/commands/systemd.ts')).systemdCommand,
    tokens: async () => (await import('./tokens.ts')).tokensCommand,
    completion: async () => (await import('./completion.ts')).completionCommand,
  },
  'Loops, each also a binary of its own like loop-run:': {
    'schedule-gate': async () => (await import('../../features/jobs/commands/schedule-gate.ts')).scheduleGateCommand,
    'budget-audit': async () =>
      (await import('../../features/budget-audit/commands/budget-audit.ts')).budgetAuditCommand,
    'proposal-apply': async () =>
      (await import('../../features/proposal-apply/commands/proposal-apply.ts')).proposalApplyCommand,
    'freshness-watchdog': async () =>
      (await import('../../features/freshness-watchdog/command.ts')).freshnessWatchdogCommand,
    'self-improve': async () => (await import('../../features/self-improve/command.ts')).selfImproveCommand,
    'skill-watch': async () => (await import('../../features/skills/commands/skill-watch.ts')).skillWatchCommand,
    'dream-digest': async () => (await import('../../features/dream-digest/command.ts')).dreamDigestCommand,
    'memory-curator': async () =>
      (await import('../../features/memory/commands/memory-curator.ts')).memoryCuratorCommand,
    'workspace-upkeep': async () => (await import('../../features/workspace-upkeep/command.ts')).workspaceUpkeepCommand,
    'exec-loop': async () => (await import('../../features/executive/commands/exec-loop.ts')).execLoopCommand,
    'issue-triage': async () => (await import('../../features/triage/command.ts')).issueTriageCommand,
    'experiment-cycle': async () =>
      (await import('../../features/experiments/commands/experiment-cycle.ts')).experimentCycleCommand,
  },
};

/** Gives `program` the subcommand that `words` call, or all of them when they call none, as for help or a typo. */
export async function defineLoopkeeper(program: Command, context: Context, words: readonly string[]): Promise<void> {
  program
    .name('loopkeeper')
    .description('Keeps unattended jobs inside limits of time and money, and corrects those limits from their history.')
    .option('--home <dir>', 'the workspace')
    .enablePositionalOptions()
    .helpCommand(false)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .addHelpText('after', '\n"loopkeeper COMMAND --help" has the flags and an example.');
  const called = words[words[0] === '--home' ? 2 : words[0]?.startsWith('--home=') ? 1 : 0];
  const all = Object.entries(MENU).flatMap(([group, commands]) =>
    Object.entries(commands).map(([name, load]) => ({ group, name, load })),
  );
  // Completion describes all the others.
  const wanted = all.filter(({ name }) => name === called && name !== 'completion');
  for (const { group, load } of wanted.length > 0 ? wanted : all) {
    const command = program.createCommand().copyInheritedSettings(program).configureHelp({}).helpGroup(group);
    (await load())(command, context);
    lendExamples(command);
    program.addCommand(command);
  }
}
