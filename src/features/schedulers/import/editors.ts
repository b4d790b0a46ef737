// The lines that edit the crontab, and those that they edit. As jobs, neither would be where the edit looks for them.
import type { Dialect } from '../../../adapters/schedulers/crontab/dialect.ts';
import { crontabEditor, wordsPicked } from '../../../adapters/schedulers/crontab/self-edit.ts';
import { type JobLine, splitInput } from '../../../adapters/schedulers/crontab/syntax.ts';

/** Why each of them has to stay. */
export function editedLines(lines: readonly JobLine[], dialect: Dialect, home: string): Map<JobLine, string> {
  const reasons = new Map<JobLine, string>();
  for (const line of lines) {
    const { command, input } = splitInput(line.command, dialect.percent);
    const env = { HOME: home, PATH: dialect.path, ...line.above };
    const editor = crontabEditor(`${command}\n${input}`, env.HOME, env);
    if (editor === undefined) continue;
    reasons.set(
      line,
      'it edits the crontab, itself or in its script, and as a job it would not find its own line there',
    );
    for (const word of wordsPicked(editor)) {
      for (const other of lines.filter((each) => !reasons.has(each) && each.command.includes(word)))
        reasons.set(other, `line ${line.number} edits the lines that have "${word}", and would not reach a job`);
    }
  }
  return reasons;
}
