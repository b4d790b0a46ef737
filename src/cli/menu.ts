// Every subcommand of `loopkeeper`, in the order of its help. Each loads only when it is called.
import type { Command } from 'commander';
import type { Context } from '../store/workspace.ts';
import { type Definition, lendExamples } from './program.ts';

const MENU: Record<string, Record<string, () => Promise<Definition>>> = {
  'Start here:': {
    init: async () => (await import('./commands/init.ts')).initCommand,
    'loop-run': async () => (await import('./commands/loop-run.ts')).loopRunCommand,
    status: async () => (await import('./commands/status.ts')).statusCommand,
    crontab: async () => (await import('./commands/crontab.ts')).crontabCommand,
    pause: async () => (await import('./commands/pause.ts')).pauseCommand,
  },
  'Day to day:': {
    runs: async () => (await import('./commands/runs.ts')).runsCommand,
    logs: async () => (await import('./commands/runs.ts')).logsCommand,
    spend: async () => (await import('./commands/spend.ts')).spendCommand,
    alerts: async () => (await import('./commands/alerts.ts')).alertsCommand,
    resume: async () => (await import('./commands/pause.ts')).resumeCommand,
    cancel: async () => (await import('./commands/cycles.ts')).cancelCommand,
    doctor: async () => (await import('./commands/doctor.ts')).doctorCommand,
    config: async () => (await import('./commands/config.ts')).configCommand,
    serve: async () => (await import('./commands/serve.ts')).serveCommand,
    report: async () => (await import('./commands/report.ts')).reportCommand,
  },
  'Changes:': {
    proposals: async () => (await import('./commands/proposals.ts')).proposalsCommand,
    review: async () => (await import('./commands/review.ts')).reviewCommand,
    approve: async () => (await import('./commands/decide.ts')).approveCommand,
    deny: async () => (await import('./commands/decide.ts')).denyCommand,
    undo: async () => (await import('./commands/decide.ts')).undoCommand,
    why: async () => (await import('./commands/why.ts')).whyCommand,
    trust: async () => (await import('./commands/trust.ts')).trustCommand,
    'action-gate': async () => (await import('./commands/action-gate.ts')).actionGateCommand,
  },
  'Agent loops and the executive:': {
    loops: async () => (await import('./commands/loops.ts')).loopsCommand,
    answer: async () => (await import('./commands/cycles.ts')).answerCommand,
    followup: async () => (await import('./commands/cycles.ts')).followupCommand,
    comment: async () => (await import('./commands/cycles.ts')).commentCommand,
    directives: async () => (await import('./commands/directives.ts')).directivesCommand,
    stats: async () => (await import('./commands/stats.ts')).statsCommand,
  },
  'Tasks, helpers and experiments:': {
    task: async () => (await import('./commands/task.ts')).taskCommand,
    mcp: async () => (await import('./commands/mcp.ts')).mcpCommand,
    spawn: async () => (await import('./commands/spawn.ts')).spawnCommand,
    experiment: async () => (await import('./commands/experiment.ts')).experimentCommand,
  },
  'Memory, skills and balance:': {
    recall: async () => (await import('./commands/recall.ts')).recallCommand,
    skills: async () => (await import('./commands/skills.ts')).skillsCommand,
    stale: async () => (await import('./commands/stale.ts')).staleCommand,
    equilibrium: async () => (await import('./commands/equilibrium.ts')).equilibriumCommand,
    goal: async () => (await import('./commands/goal.ts')).goalCommand,
    'weekly-review': async () => (await import('./commands/weekly-review.ts')).weeklyReviewCommand,
  },
  'The record:': {
    verify: async () => (await import('./commands/verify.ts')).verifyCommand,
    seal: async () => (await import('./commands/seal.ts')).sealCommand,
    prove: async () => (await import('./commands/prove.ts')).proveCommand,
    repair: async () => (await import('./commands/repair.ts')).repairCommand,
    restore: async () => (await import('./commands/restore.ts')).restoreCommand,
  },
  'Setting up:': {
    import: async () => (await import('./commands/import.ts')).importCommand,
    systemd: async () => (await import('./commands/systemd.ts')).systemdCommand,
    tokens: async () => (await import('./commands/tokens.ts')).tokensCommand,
    completion: async () => (await import('./commands/completion.ts')).completionCommand,
  },
  'Loops, each also a binary of its own like loop-run:': {
    'schedule-gate': async () => (await import('./commands/schedule-gate.ts')).scheduleGateCommand,
    'budget-audit': async () => (await import('./commands/budget-audit.ts')).budgetAuditCommand,
    'proposal-apply': async () => (await import('./commands/proposal-apply.ts')).proposalApplyCommand,
    'freshness-watchdog': async () => (await import('./commands/freshness-watchdog.ts')).freshnessWatchdogCommand,
    'self-improve': async () => (await import('./commands/self-improve.ts')).selfImproveCommand,
    'skill-watch': async () => (await import('./commands/skill-watch.ts')).skillWatchCommand,
    'dream-digest': async () => (await import('./commands/dream-digest.ts')).dreamDigestCommand,
    'memory-curator': async () => (await import('./commands/memory-curator.ts')).memoryCuratorCommand,
    'workspace-upkeep': async () => (await import('./commands/workspace-upkeep.ts')).workspaceUpkeepCommand,
    'exec-loop': async () => (await import('./commands/exec-loop.ts')).execLoopCommand,
    'issue-triage': async () => (await import('./commands/issue-triage.ts')).issueTriageCommand,
    'experiment-cycle': async () => (await import('./commands/experiment-cycle.ts')).experimentCycleCommand,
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
