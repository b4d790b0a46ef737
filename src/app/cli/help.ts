// `loopkeeper --help`: what somebody with a few jobs needs, on one screen of 80 by 24. `--all` has the rest.
import type { Command } from 'commander';

/** A command's own description says all that it does. These say what a newcomer would come to it for. */
const FIRST_SCREEN = {
  'Start here:': {
    init: 'set up a workspace, a daily budget and alerts',
    import: "turn your crontab's lines into jobs",
    config: 'read or change a setting, or rename a job',
    crontab: 'schedule the jobs with --install, or stop that with --remove',
    doctor: 'find what would stop jobs or alerts, and say how to fix it',
  },
  'Day to day:': {
    status: 'show every job, the budget, and what needs you',
    'loop-run': 'run a job now, inside its limits',
    runs: 'list the latest runs',
    logs: "print the output of a job's latest run",
    why: 'say why a job did not run',
    spend: 'show where the money went',
    alerts: 'list, acknowledge, snooze and test alerts',
    review: 'decide on the changes that wait for you',
    pause: 'stop everything, or one job, until you resume',
    serve: 'serve the dashboard',
  },
};

function firstScreen(): string {
  const groups = Object.entries(FIRST_SCREEN).map(([heading, commands]) =>
    [heading, ...Object.entries(commands).map(([name, use]) => `  ${name.padEnd(10)}${use}`)].join('\n'),
  );
  const head = 'Usage: loopkeeper [--home DIR] COMMAND\nKeeps unattended jobs inside limits of time and money.';
  return `${[head, ...groups].join('\n\n')}\n\n"--help --all" lists every command. "COMMAND --help" has flags and an example.\n`;
}

/** Every command stays visible to commander, which suggests one for a typo, and to completion. */
export function defineHelp(program: Command, words: readonly string[]): void {
  program.option('--all', 'with --help: list every command');
  if (words.includes('--all'))
    program.addHelpText('after', '\n"loopkeeper COMMAND --help" has the flags and an example.');
  else program.configureHelp({ formatHelp: firstScreen });
}
