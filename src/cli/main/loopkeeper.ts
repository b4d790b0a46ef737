import { actionGate } from '../commands/action-gate.ts';
import { alerts } from '../commands/alerts.ts';
import { budgetAuditCommand } from '../commands/budget-audit.ts';
import { configCommand } from '../commands/config.ts';
import { crontabCommand } from '../commands/crontab.ts';
import { answerCommand, cancelCommand, commentCommand, followupCommand } from '../commands/cycles.ts';
import { approveCommand, denyCommand, undoCommand } from '../commands/decide.ts';
import { directivesCommand } from '../commands/directives.ts';
import { doctorCommand } from '../commands/doctor.ts';
import { dreamDigestCommand } from '../commands/dream-digest.ts';
import { execLoopCommand } from '../commands/exec-loop.ts';
import { freshnessWatchdog } from '../commands/freshness-watchdog.ts';
import { importCommand } from '../commands/import.ts';
import { init } from '../commands/init.ts';
import { loopRunCommand } from '../commands/loop-run.ts';
import { loopsCommand } from '../commands/loops.ts';
import { memoryCuratorCommand } from '../commands/memory-curator.ts';
import { pauseCommand, resumeCommand } from '../commands/pause.ts';
import { proposalApplyCommand } from '../commands/proposal-apply.ts';
import { proposals } from '../commands/proposals.ts';
import { recallCommand } from '../commands/recall.ts';
import { restoreCommand } from '../commands/restore.ts';
import { review } from '../commands/review.ts';
import { logs, runs } from '../commands/runs.ts';
import { scheduleGate } from '../commands/schedule-gate.ts';
import { selfImproveCommand } from '../commands/self-improve.ts';
import { skillWatchCommand } from '../commands/skill-watch.ts';
import { skillsCommand } from '../commands/skills.ts';
import { statsCommand } from '../commands/stats.ts';
import { status } from '../commands/status.ts';
import { systemdCommand } from '../commands/systemd.ts';
import { verify } from '../commands/verify.ts';
import { why } from '../commands/why.ts';
import { workspaceUpkeepCommand } from '../commands/workspace-upkeep.ts';
import { apiMenu } from '../menus/api.ts';
import { attentionMenu } from '../menus/attention.ts';
import { changesMenu } from '../menus/changes.ts';
import { equilibriumMenu } from '../menus/equilibrium.ts';
import { pagesMenu } from '../menus/pages.ts';
import { proofsMenu } from '../menus/proofs.ts';
import { tasksMenu } from '../menus/tasks.ts';
import { triageMenu } from '../menus/triage.ts';
import { type Definition, runProgram } from '../program.ts';

const GROUPS: Record<string, Definition[]> = {
  'Start here:': [init, status, runs, logs, pauseCommand, resumeCommand, alerts],
  'Scheduling:': [crontabCommand, importCommand, systemdCommand],
  'Changes:': [proposals, review, approveCommand, denyCommand, undoCommand, why, ...changesMenu],
  'Agent loops and the executive:': [
    loopsCommand,
    answerCommand,
    followupCommand,
    cancelCommand,
    commentCommand,
    directivesCommand,
    statsCommand,
  ],
  'In a browser:': [...apiMenu, ...pagesMenu],
  'Skills:': [skillsCommand],
  'Loops (each is also a binary of its own):': [
    loopRunCommand,
    scheduleGate,
    budgetAuditCommand,
    proposalApplyCommand,
    selfImproveCommand,
    skillWatchCommand,
    dreamDigestCommand,
    memoryCuratorCommand,
    workspaceUpkeepCommand,
    freshnessWatchdog,
    execLoopCommand,
  ],
  'Memory:': [recallCommand],
  'Proofs:': proofsMenu,
  'Tasks and helpers:': tasksMenu,
  'Issues and experiments:': triageMenu,
  'Equilibrium:': equilibriumMenu,
  'Self-audit and goals:': attentionMenu,
  'Checks:': [doctorCommand, configCommand, verify, restoreCommand, actionGate],
};

void runProgram((program, context) => {
  program
    .name('loopkeeper')
    .description('Keeps unattended jobs inside limits of time and money, and corrects those limits from their history.')
    .option('--home <dir>', 'the workspace')
    .enablePositionalOptions()
    .helpCommand(false);
  for (const [group, definitions] of Object.entries(GROUPS)) {
    for (const define of definitions) {
      const command = program.createCommand().copyInheritedSettings(program).helpGroup(group);
      define(command, context);
      program.addCommand(command);
    }
  }
});
